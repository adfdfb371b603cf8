import type { Server } from "./server";

export const SNOOZE_MINUTES = 15;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The server keeps the snooze. This only knows how long the status item is to show it. */
export class Snooze {
  private ending?: NodeJS.Timeout;

  constructor(
    private readonly server: Server,
    private readonly onChange: () => void,
  ) {
    server.onStopped(() => {
      this.showFor(0);
    });
  }

  get isOn(): boolean {
    return this.ending !== undefined;
  }

  /** Zero minutes end it. Returns what to tell the user. */
  async set(minutes: number): Promise<string> {
    const { message } = await this.server.request<{ message: string }>("llm/snooze", { minutes });
    this.showFor(minutes);
    return message;
  }

  private showFor(minutes: number): void {
    const wasOn = this.isOn;
    const end = (): void => {
      this.showFor(0);
    };
    clearTimeout(this.ending);
    this.ending = minutes > 0 ? setTimeout(end, Math.min(minutes * 60_000, LONGEST_TIMER_MS)) : undefined;
    if (wasOn !== this.isOn) {
      this.onChange();
    }
  }
}
