import { grown } from "../linalg/build-matrix.js";

/**
 * Numbers terms in order of first sight. A Map's keys lie scattered among the texts, and on a large corpus
 * fetching them takes longer than training; here everything that a lookup reads is packed in three arrays.
 */
export class TermTable {
  readonly terms: string[] = [];
  /** Pairs of (hash, number + 1), by open addressing. */
  #slots = new Int32Array(2048);
  #starts = new Int32Array(1024);
  #characters = new Uint16Array(8192);

  /** The length of all the terms together. */
  get characters(): number {
    return this.#starts[this.terms.length];
  }

  /** The term is `text` from `start` up to `end`. It is copied out only at first sight. */
  numberOf(text: string, start = 0, end = text.length): number {
    let hash = 0x811c9dc5 | 0;
    for (let at = start; at < end; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
    const slots = this.#slots;
    for (let slot = firstSlot(slots, hash); ; slot = (slot + 2) & (slots.length - 1)) {
      const number = slots[slot + 1] - 1;
      if (number < 0) return this.#add(text.slice(start, end), hash, slot);
      if (slots[slot] === hash && this.#isAt(text, start, end, number)) return number;
    }
  }

  #isAt(text: string, start: number, end: number, number: number): boolean {
    const shift = this.#starts[number] - start;
    if (this.#starts[number + 1] !== end + shift) return false;
    for (let at = start; at < end; at++) if (this.#characters[at + shift] !== text.charCodeAt(at)) return false;
    return true;
  }

  #add(term: string, hash: number, slot: number): number {
    const number = this.terms.push(term) - 1;
    const start = this.#starts[number];
    if (number + 2 > this.#starts.length) this.#starts = grown(this.#starts, (length) => new Int32Array(length));
    while (start + term.length > this.#characters.length)
      this.#characters = grown(this.#characters, (length) => new Uint16Array(length));
    for (let at = 0; at < term.length; at++) this.#characters[start + at] = term.charCodeAt(at);
    this.#starts[number + 1] = start + term.length;
    this.#slots[slot] = hash;
    this.#slots[slot + 1] = number + 1;
    if (4 * this.terms.length > this.#slots.length) this.#slots = spreadOut(this.#slots);
    return number;
  }
}

const firstSlot = (slots: Int32Array, hash: number): number => ((hash ^ (hash >>> 15)) << 1) & (slots.length - 1);

function spreadOut(full: Int32Array): Int32Array<ArrayBuffer> {
  const slots = new Int32Array(2 * full.length);
  for (let from = 0; from < full.length; from += 2) {
    if (full[from + 1] === 0) continue;
    let slot = firstSlot(slots, full[from]);
    while (slots[slot + 1] !== 0) slot = (slot + 2) & (slots.length - 1);
    slots[slot] = full[from];
    slots[slot + 1] = full[from + 1];
  }
  return slots;
}
