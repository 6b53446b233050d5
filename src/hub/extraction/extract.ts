import { setImmediate as nextTurn } from 'node:timers/promises';
import { isInternal } from './addresses.js';
import { classify } from './classify.js';
import { type Entity, entityKey } from './entity.js';
import { hostOf } from './names.js';
import { type MalwareNames, readProse } from './prose.js';

/** How much text is read before other work gets the thread. */
const STEP = 16_384;

export function malwareDictionary(names: readonly string[]): MalwareNames {
  const dictionary = new Map<string, string[][]>();
  for (const name of names) {
    const words = name.split(' ');
    dictionary.set(words[0] ?? '', [...(dictionary.get(words[0] ?? '') ?? []), words]);
  }
  return dictionary;
}

/** The distinct values in a text. It stops soon after finding more than `limit`. */
export async function extract(text: string, malware: MalwareNames, limit = Infinity): Promise<Entity[]> {
  const found = new Map<string, Entity>();
  let sinceTurn = 0;
  for (const [piece, isWholeLine] of pieces(text)) {
    const alone = isWholeLine ? classify(piece) : undefined;
    for (const entity of alone ? [alone] : readProse(piece, malware)) {
      found.set(entityKey(entity), entity);
      const host = entity.type === 'URL' ? hostOf(entity.value) : undefined;
      if (host && !isInternal(host)) found.set(entityKey(host), host);
    }
    if (found.size > limit) break;
    // A line has a cost of its own, however short.
    sinceTurn += piece.length + 16;
    if (sinceTurn >= STEP) {
      sinceTurn = 0;
      await nextTurn();
    }
  }
  return [...found.values()];
}

/** The text's lines. A long one comes in parts, cut where a value is least likely to be. */
function* pieces(text: string): Generator<[piece: string, isWholeLine: boolean]> {
  for (const line of lines(text)) {
    let start = 0;
    while (line.length - start > STEP) {
      const half = start + STEP / 2;
      const tail = line.slice(half, start + STEP);
      const gap = ['. ', ' ', '\t', '"', ',', ';', '|', '<', '，', '。']
        .map((mark) => tail.lastIndexOf(mark))
        .find((at) => at >= 0);
      const end = half + (gap ?? tail.length - 1) + 1;
      yield [line.slice(start, end), false];
      start = end;
    }
    yield [line.slice(start), start === 0];
  }
}

/** It looks for the breaks, since a pattern that matches the line itself runs out of stack on one of megabytes. */
function* lines(text: string): Generator<string> {
  let start = 0;
  for (const { index, 0: breaks } of text.matchAll(/[\r\n\u2028\u2029]{1,1024}|$/g)) {
    if (index > start) yield text.slice(start, index);
    start = index + breaks.length;
  }
}
