import { UserError } from "../../model/user-error.js";

export function cutOff(cause: string): UserError {
  return new UserError("cut-off", `the reply was cut off by ${cause}`, 'send "continue" to the same session');
}
