import { clip } from '../words.js';

/** A feed's records, whatever format they were saved in. */
export interface Table {
  readonly headers: readonly string[];
  /** Made anew at each call, so that a million are never held at once. */
  rows(): Iterable<Row>;
  /** How many records the feed says that it has. */
  readonly statedCount: number | undefined;
}

export interface Row {
  /** Of its line or entry, from 1. */
  readonly number: number;
  readonly cells: readonly (string | undefined)[];
  /** Why it cannot be read at all. */
  readonly fault?: string;
  /** It is the last, and lacks both cells and a line end, as when a file is cut off. */
  readonly isShort?: boolean;
}

/** Why a feed, or one row of it, cannot be read. The message is for whoever supplied it. */
export class FeedError extends Error {}

/** Someone's text, short enough to sit in a message. */
export const quote = (text: string): string => JSON.stringify(clip(text, 120));
