const HASH_PIECE = 7;
const LONGEST_PHRASE = 100;
const MOST_REPEATS = 3;

/** An FTS5 query that finds every text holding the term. When it is not `exact` it may find others too. */
export function textQuery(term: string): { match: string; exact: boolean } {
  const piece = /^[\da-f]{16,}$/i.test(term) ? mostVariedPiece(term) : affordableStart(term);
  return { match: `"${piece.replaceAll('"', '""').replaceAll('\0', ' ')}"`, exact: piece === term };
}

/**
 * Each trigram of a hash is in a share of all texts, and the index reads them all, so a piece stands for the whole.
 * The most varied one, since padding is the same in many values.
 */
function mostVariedPiece(term: string): string {
  let best = '';
  for (let start = 0; start + HASH_PIECE <= term.length; start++) {
    const piece = term.slice(start, start + HASH_PIECE);
    if (new Set(piece).size >= new Set(best).size) best = piece;
  }
  return best;
}

/** The index reads a trigram's places once for each time that a phrase has it, so "aaaa..." costs term × text. */
function affordableStart(term: string): string {
  const characters = [...term].slice(0, LONGEST_PHRASE);
  const counts = new Map<string, number>();
  for (let end = 3; end <= characters.length; end++) {
    const trigram = folded(characters.slice(end - 3, end).join(''));
    const count = (counts.get(trigram) ?? 0) + 1;
    if (count > MOST_REPEATS) return characters.slice(0, end - 1).join('');
    counts.set(trigram, count);
  }
  return characters.join('');
}

/** Text as the index compares it: in lower case in every script, where SQLite's lower() knows ASCII alone. */
export const folded = (text: string): string => text.toLowerCase().replaceAll('ς', 'σ');
