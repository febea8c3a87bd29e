import type { CallToolResult, Tool as ServerTool } from "@modelcontextprotocol/sdk/types.js";
import { digestOf } from "../../gitstore/trust/trust-store.js";
import { capText } from "../../model/capped-text.js";
import { IMAGE_BYTES, imageOf } from "../../model/image.js";
import type { Image } from "../../model/session/entry.js";
import { messageOf } from "../../model/user-error.js";
import type { Connection } from "../mcp/connection.js";
import { within } from "../mcp/within.js";
import { refuseMarkers } from "./file-access.js";
import type { ParameterSchema, Tool, ToolOutput } from "./tool.js";

const LONGEST_NAME = 64;
const LONGEST_DESCRIPTION = 4000;
const START_MS = 30_000;
const MOST_IMAGES = 3;

export function mcpTool(
  server: string,
  { name, description = "", inputSchema, annotations }: ServerTool,
  connection: Connection,
): Tool {
  const listedAs = `mcp__${server}__${name}`;
  const fits = listedAs.length <= LONGEST_NAME && /^[\w-]+$/.test(listedAs);
  const { $schema: _dialect, properties = {}, ...schema } = inputSchema;
  return {
    name: fits
      ? listedAs
      : `${listedAs.replace(/[^\w-]/g, "_").slice(0, LONGEST_NAME - 7)}_${digestOf(listedAs).slice(0, 6)}`,
    listedAs,
    description: capText(description, LONGEST_DESCRIPTION),
    parameters: { ...schema, properties } as ParameterSchema,
    mayChangeFiles: !annotations?.readOnlyHint,
    concurrent: annotations?.readOnlyHint,
    async run(input, { signal }) {
      refuseMarkers(JSON.stringify(input));
      try {
        const link = await within(connection.link(), signal, START_MS);
        if (!link) throw new Error("it is not ready");
        return outputOf(await link.call(name, input, signal));
      } catch (error) {
        throw new Error(
          signal.aborted
            ? "The turn was stopped, so the outcome is unknown."
            : `The MCP server ${server} failed: ${messageOf(error)}`,
        );
      }
    },
  };
}

function outputOf({ content, structuredContent, isError }: CallToolResult): ToolOutput {
  const images: Image[] = [];
  const lines = content.map((block) => {
    if (block.type === "text") return block.text;
    if (block.type === "resource_link") return `${block.name}: ${block.uri}`;
    if (block.type === "resource")
      return "text" in block.resource ? block.resource.text : `[${block.resource.uri} is binary.]`;
    const bytes = Buffer.from(block.data, "base64");
    const image = bytes.length <= IMAGE_BYTES && images.length < MOST_IMAGES && imageOf(bytes);
    if (image) images.push(image);
    return image ? "[An image.]" : `[${bytes.length} bytes of ${block.mimeType} are left out.]`;
  });
  const text = lines.join("\n") || JSON.stringify(structuredContent) || "[No output.]";
  return { text, failed: isError, images: images.length > 0 ? images : undefined };
}
