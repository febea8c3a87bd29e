import { EventEmitter } from "node:events";
import { Box, render, Text, useCursor, useStdout } from "ink";

/** Rows that already fit the terminal's width, and where the cursor is among them. */
export interface Frame {
  rows: string[];
  cursor?: { x: number; y: number };
}

export interface Screen {
  /** Adds `settled` to the scrollback and redraws what is below it. */
  draw(settled: string, frame: Frame): void;
  close(): void;
  /** Closes without erasing, for when the region is no longer where ink drew it. */
  abandon(): void;
}

function LiveRegion({ frame, lend }: { frame: Frame; lend(write: (text: string) => void): void }) {
  // <Static> would lay out and keep every line ever printed; a plain write costs the same however long the chat is.
  lend(useStdout().write);
  useCursor().setCursorPosition(frame.cursor);
  return (
    <Box flexDirection="column">
      {frame.rows.map((row, index) => (
        <Text key={index} wrap="truncate">
          {row || " "}
        </Text>
      ))}
    </Box>
  );
}

/** The bottom of the terminal, at its present size. This is the only file that uses ink. */
export function openScreen(stdout: NodeJS.WriteStream): Screen {
  let write = (_text: string) => {};
  const region = (frame: Frame) => (
    <LiveRegion
      frame={frame}
      lend={(lent) => {
        write = lent;
      }}
    />
  );
  // Told the real height, ink would erase the whole scrollback when a shrinking window cuts into the region.
  const output = Object.assign(new EventEmitter(), {
    isTTY: true,
    columns: stdout.columns,
    rows: Number.POSITIVE_INFINITY,
    write: (text: string) => stdout.write(text),
  });
  // The caller paces the frames.
  const ink = render(null, { stdout: output as NodeJS.WriteStream, exitOnCtrlC: false, maxFps: 0 });
  return {
    draw(settled, frame) {
      stdout.cork();
      ink.rerender(region(frame));
      if (settled) write(settled);
      stdout.uncork();
    },
    close() {
      ink.rerender(region({ rows: [] }));
      ink.clear();
      ink.unmount();
    },
    abandon() {
      output.write = () => true;
      ink.unmount();
    },
  };
}
