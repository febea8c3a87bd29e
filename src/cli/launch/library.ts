import { chunkLoader } from "./chunk-loader.js";

export const library = chunkLoader(__dirname, "library")("index.js");
