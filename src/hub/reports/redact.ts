import { setImmediate as nextTurn } from 'node:timers/promises';
import type { RedactionTerm } from '../admin/redaction.js';
import { tooLarge } from '../errors.js';

/** A marker may be longer than its term. */
const LONGEST_RESULT = 16 * 2 ** 20;

/** A run of letters and digits, a run of white space, or one other character. Unspaced scripts go by character. */
const PIECE =
  /\s+|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{M}\p{N}]){1,256}|./gsu;

interface Node {
  readonly next: Map<string, Node>;
  category?: string;
}

const folded = (piece: string): string => (piece.trim() === '' ? ' ' : piece.normalize().toLowerCase());

/** Replaces whole words and phrases, in any case and spacing, with their category. The longest term wins. */
export async function redact(text: string, terms: readonly RedactionTerm[]): Promise<string> {
  const root: Node = { next: new Map() };
  for (const { term, category } of terms) {
    let node = root;
    for (const piece of (term.match(PIECE) ?? []).map(folded)) {
      const child = node.next.get(piece) ?? { next: new Map() };
      node.next.set(piece, child);
      node = child;
    }
    node.category = category;
  }

  const reader = new RegExp(PIECE.source, 'suy');
  const visible = /\S/g;
  const pieceAt = (index: number): string => {
    // White space is passed over and not matched, which would run out of stack on megabytes of it.
    visible.lastIndex = index;
    const end = visible.exec(text)?.index ?? text.length;
    if (end > index) return text.slice(index, end);
    reader.lastIndex = index;
    return reader.exec(text)?.[0] ?? '';
  };
  const done: string[] = [];
  const parts: string[] = [];
  let [copied, length] = [0, 0];
  for (let start = 0, steps = 1; start < text.length; steps++) {
    let resume = start + pieceAt(start).length;
    let marker: string | undefined;
    let node: Node | undefined = root;
    for (let end = start; node && end < text.length; ) {
      const piece = pieceAt(end);
      end += piece.length;
      node = node.next.get(folded(piece));
      if (node?.category) [marker, resume] = [`<${node.category}>`, end];
    }
    if (marker) {
      parts.push(text.slice(copied, start), marker);
      length += start - copied + marker.length;
      if (length > LONGEST_RESULT)
        throw tooLarge(`A redacted text can be at most ${LONGEST_RESULT} characters long.`);
      copied = resume;
    }
    start = resume;
    if (steps % 2000 > 0) continue;
    // Joined as it goes, since millions of small pieces take many times the memory of their text.
    done.push(parts.splice(0).join(''));
    await nextTurn();
  }
  return [...done, ...parts, text.slice(copied)].join('');
}
