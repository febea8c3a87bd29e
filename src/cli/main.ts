import { execute } from "./execute.js";
import { processIo } from "./process-io.js";

const io = processIo();
const args = process.argv.slice(2);
execute(args.length === 0 && io.interactive ? ["chat"] : args, io).then(() => {
  process.exitCode = io.exitCode;
});
