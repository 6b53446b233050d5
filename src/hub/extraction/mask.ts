import { DEFANGED_DOT } from '../../values/prose.js';
import { Pace } from '../steps.js';
import type { Entity } from './entity.js';
import { readLine } from './find.js';
import { piecesOf } from './lines.js';

const MASK = '[left out]';

/** The text without some values, however they are spelled, so that nobody can extract them from it again. */
export async function mask(text: string, isUnwanted: (entity: Entity) => boolean): Promise<string> {
  const pace = new Pace();
  let [masked, done] = ['', 0];
  for (const piece of piecesOf(text)) {
    await pace.yieldIfDue();
    const line = readLine(piece.text, piece.isWholeLine, new Map());
    const unwanted = new Set(line.candidates.filter(isUnwanted).map(({ start }) => start));
    if (unwanted.size === 0) continue;
    let [rewritten, at] = ['', 0];
    for (const { start, end, isDefanged } of line.candidates) {
      if (start < at) continue;
      const written = line.text.slice(start, end);
      const kept = isDefanged ? written.replace(/^http/, 'hxxp') : written;
      rewritten += line.text.slice(at, start) + (unwanted.has(start) ? MASK : kept);
      at = end;
    }
    masked +=
      text.slice(done, piece.start) + (rewritten + line.text.slice(at)).replaceAll(DEFANGED_DOT, '[.]');
    done = piece.start + piece.text.length;
  }
  return masked + text.slice(done);
}
