import type { Notice } from "../../render/chat-file.js";

const KEPT = 5;

/** What a chat file shows beside its transcript, until the next message. */
export class Notices {
  all: readonly Notice[] = [];
  readonly #onChange: () => void;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  add(notice: Notice): void {
    const kept = this.all.filter(({ running }) => !running).slice(1 - KEPT);
    this.#show([...this.all.filter((item) => item.running || kept.includes(item)), notice]);
  }

  withdraw(notice: Notice): void {
    this.#show(this.all.filter((item) => item !== notice));
  }

  clearFinished(): void {
    this.#show(this.all.filter(({ running }) => running));
  }

  #show(notices: readonly Notice[]): void {
    this.all = notices;
    this.#onChange();
  }
}
