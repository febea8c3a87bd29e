import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { usageError } from "../../model/base/errors.js";
import { fence } from "../../model/base/text.js";
import { safe } from "../../model/secrets/redacted.js";
import type { Attachment } from "../../model/session/entry.js";
import { formatMention, IMAGE_BYTES, imageOf, shellSignOf } from "../../model/session/message.js";
import type { SubmitOptions } from "../../runner/chat/chat-events.js";

/**
 * An editor's prompt as a chat takes it. What the editor embeds is `input`, so that it can run no command.
 * With `contextFirst`, only the last block of text is the person's.
 */
export function readPrompt(
  blocks: readonly ContentBlock[],
  cwd: string,
  contextFirst: boolean,
): [text: string, SubmitOptions] {
  let text = "";
  const embedded: string[] = [];
  const attachments: Attachment[] = [];
  const addWord = (word: string) => {
    text += `${/\S$/.test(text) ? " " : ""}${word} `;
  };
  const lastText = blocks.findLastIndex(({ type }) => type === "text");
  for (const [index, block] of blocks.entries()) {
    if (block.type === "text" && contextFirst && index < lastText) embedded.push(block.text);
    else if (block.type === "text" && text && blocks[index - 1]?.type === "text") text += `\n\n${block.text}`;
    else if (block.type === "text") text += text.endsWith(" ") ? block.text.replace(/^ /, "") : block.text;
    else if (block.type === "resource_link") addWord(nameOf(block.uri, cwd));
    else if (block.type === "image") attachments.push(imageAttachment(block.data, attachments.length + 1));
    else if (block.type === "resource" && "text" in block.resource) {
      const name = nameOf(block.resource.uri, cwd);
      addWord(name);
      embedded.push(`From ${name}:\n${fence(block.resource.text)}`);
    } else
      throw usageError("unreadable-attachment", "skein takes only text and images", "name the file instead");
  }
  // The person may not even know of that context, so it must not turn their command into a message.
  if (contextFirst && shellSignOf(text)) return [text.trimEnd(), {}];
  return [text.trimEnd(), { input: embedded.join("\n\n"), attachments }];
}

/** A file becomes a mention, with any lines that the editor names after it. */
function nameOf(uri: string, cwd: string): string {
  if (!uri.startsWith("file://")) return uri;
  const { hash } = new URL(uri);
  return `${formatMention(relative(cwd, fileURLToPath(uri)) || ".")}${hash && ` (${hash.slice(1)})`}`;
}

function imageAttachment(base64: string, number: number): Attachment {
  const bytes = Buffer.from(base64, "base64");
  if (bytes.length > IMAGE_BYTES)
    throw usageError("image-too-large", `image ${number} is over ${IMAGE_BYTES / 1e6} MB`, "scale it down");
  const image = imageOf(bytes);
  if (image) return { path: safe`image ${number}`, image };
  throw usageError("unreadable-attachment", `image ${number} is no PNG, JPEG, GIF or WebP`, "convert it");
}
