/** Whether this can be the NAME of a folder and of the branch skein/NAME. */
export const isValidName = (name: string) =>
  /^(?!.*(\.\.|\.$|\.lock$))[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,59}$/u.test(name);
