import { type StixObject, stringsOf } from '../../stix/object.js';
import { tlpOfRank } from '../../stix/tlp.js';
import type { Mappings } from '../tables/mappings.js';
import { tagOfTlp, tlpOfTag } from '../values/tlp-tags.js';

const MAX_TAG_LENGTH = 90;

/** Each tag costs a call, and MISP events can carry hundreds of labels. */
export const MAX_LABEL_TAGS = 50;

/** An object's labels as the service would store them. The marking has a tag of its own, so TLP labels give none. */
export function labelTags(
  mappings: Mappings,
  object: StixObject,
  limit = MAX_LABEL_TAGS,
): { tags: string[]; warnings: string[] } {
  const names = stringsOf(object.labels).map((label) =>
    label
      .replace(/[\p{Cc}\p{Cs}]/gu, ' ')
      .trim()
      .toLowerCase(),
  );
  const labels = [...new Set(names)].filter((name) => name !== '' && !tlpOfTag(mappings, name));
  const fitting = labels.filter((name) => name.length <= MAX_TAG_LENGTH);
  const warnings: string[] = [];
  if (fitting.length < labels.length) {
    warnings.push(`Labels of more than ${MAX_TAG_LENGTH} characters did not become tags.`);
  }
  if (fitting.length > limit) warnings.push(`Only the first ${limit} labels became tags.`);
  return { tags: fitting.slice(0, limit), warnings };
}

export function markingTag(mappings: Mappings, rank: number): string {
  return tagOfTlp(mappings, tlpOfRank(rank));
}

/**
 * The rank that a report goes upstream with: the strictest of its own and its members'. Null leaves it to the
 * enclave's default, which a member's looser marking must not undercut, since it says nothing of the text.
 */
export function strictestRank(
  own: number | null,
  members: Iterable<number | null>,
  defaultRank: number,
): number | null {
  let strictest = own ?? -1;
  for (const rank of members) strictest = Math.max(strictest, rank ?? -1);
  return own === null && strictest < defaultRank ? null : strictest;
}
