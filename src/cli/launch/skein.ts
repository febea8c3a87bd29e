#!/usr/bin/env node
import { COMMAND_TREE } from "../command-tree.js";
import { chunkLoader } from "./chunk-loader.js";

const [, , word = ""] = process.argv;
chunkLoader(__dirname, Object.hasOwn(COMMAND_TREE.verbs ?? {}, word) ? word : "help")("main.js");
