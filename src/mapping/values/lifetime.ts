import { DAY, parseDuration } from '../../clock/duration.js';
import type { Mappings } from '../tables/mappings.js';

/** A list asks for each of a million values. */
const parsed = new Map<string, number | undefined>();

/**
 * When a value of this type, last seen then, stops being valid (epoch ms). Rounding up to a day keeps a value
 * that is seen every minute from getting a new version every minute.
 */
export function validUntil({ lifetimes }: Mappings, type: string, lastSeen: number): number {
  const lifetime = (Object.hasOwn(lifetimes.types, type) && lifetimes.types[type]) || lifetimes.default;
  if (!parsed.has(lifetime)) parsed.set(lifetime, parseDuration(lifetime));
  return Math.ceil((lastSeen + (parsed.get(lifetime) ?? DAY)) / DAY) * DAY;
}
