import { setImmediate as nextTurn } from 'node:timers/promises';
import { isInternal } from './addresses.js';
import { type Document, readDocument } from './document.js';
import { type Entity, entityKey } from './entity.js';
import { type MalwareNames, readLine } from './find.js';
import { judgeLine } from './judge/judge.js';
import { Outline } from './judge/outline.js';
import type { Judged } from './judge/place.js';
import { piecesOf, STEP } from './lines.js';
import { hostOf } from './names.js';

// Text goes through four stages: decode (`document.ts`, `decode.ts`), refang (`values/prose.ts`), find and judge.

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
  return (await valuesIn(await readDocument(text), malware, limit)).values;
}

/** `asides` are those that the document names, and nowhere as an indicator. */
export async function valuesIn(
  { text, format }: Pick<Document, 'text' | 'format'>,
  malware: MalwareNames,
  limit = Infinity,
): Promise<{ values: Entity[]; asides: Judged[] }> {
  const [values, asides] = [new Map<string, Entity>(), new Map<string, Judged>()];
  const outline = new Outline();
  const setting = { outline, isMail: format === 'mail', defangs: defangs(text) };
  let sinceTurn = 0;
  for (const piece of piecesOf(text)) {
    const line = readLine(piece.text, piece.isWholeLine, malware);
    outline.enter(line, piece.isAfterGap);
    for (const entity of judgeLine(line, setting)) {
      (entity.aside ? asides : values).set(entityKey(entity), entity);
      const host = entity.type === 'URL' && !entity.aside ? hostOf(entity.value) : undefined;
      if (host && !isInternal(host)) values.set(entityKey(host), host);
    }
    outline.leave(line);
    if (values.size > limit) break;
    // A line has a cost of its own, however short.
    sinceTurn += piece.text.length + 16;
    if (sinceTurn >= STEP) {
      sinceTurn = 0;
      await nextTurn();
    }
  }
  return {
    values: [...values.values()],
    asides: [...asides.values()].filter((each) => !values.has(entityKey(each))),
  };
}

/** One defanged value may be a quotation. Three are a habit. */
function defangs(text: string): boolean {
  const marks = /\[\.\]\S{0,2048}|hxxp\S{0,2048}/gi;
  return marks.test(text) && marks.test(text) && marks.test(text);
}
