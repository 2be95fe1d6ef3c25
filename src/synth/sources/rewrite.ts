import { countUpTo } from "../../common/sorted";

/** Replaces parts of a text, from its start to its end, and keeps the way back. */
export class Rewrite {
  private done = "";
  private copied = 0;
  private readonly ends: number[] = [];
  private readonly shifts: number[] = [];

  constructor(private readonly original: string) {}

  replace(from: number, to: number, text: string): void {
    this.done += this.original.slice(this.copied, from) + text;
    this.copied = to;
    this.ends.push(this.done.length);
    this.shifts.push(to - this.done.length);
  }

  get text(): string {
    return this.done + this.original.slice(this.copied);
  }

  toOriginal(offset: number): number {
    return offset + (this.shifts[countUpTo(this.ends, offset) - 1] ?? 0);
  }
}
