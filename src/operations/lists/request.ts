import { UserError } from '../../errors/user-error.js';
import type { ListName } from '../../formats/lists/catalogue.js';
import { FILES, formatOf, LISTS } from '../../formats/lists/catalogue.js';
import type { ListFormat } from '../../formats/lists/format.js';
import { PROFILES } from '../../formats/lists/plain.js';
import { clip } from '../../formats/words.js';
import type { TlpLevel } from '../../stix/tlp.js';
import type { Collection } from '../../store/collections.js';

/** One list of one collection, as one ceiling sees it. */
export interface ListRequest extends ListName {
  readonly ceiling: TlpLevel;
  /** Above 0, it also leaves out what is unscored. */
  readonly minConfidence: number;
  readonly limit: number | undefined;
}

export function requireFormat(name: ListName): ListFormat {
  const format = formatOf(name);
  if (format) return format;
  const { file, profile } = name;
  if (!FILES.includes(file))
    throw new UserError(
      `There is no list named ${JSON.stringify(clip(file, 80))}. There are: ${FILES.join(', ')}.`,
      'not-found',
    );
  const files = LISTS.filter((list) => list.profile === profile).map((list) => list.file);
  throw new UserError(
    files.length > 0
      ? `The profile ${profile} has no ${file}. It has: ${files.join(', ')}.`
      : `There is no profile named ${JSON.stringify(clip(profile ?? '', 80))}. There are: ${Object.keys(PROFILES).join(', ')}.`,
    'invalid',
  );
}

/** A stored format: what was handed out is kept under it. */
export function nameOfList(
  { id }: Pick<Collection, 'id'>,
  { file, profile, ceiling, minConfidence, limit }: ListRequest,
): string {
  return [id, file, profile, ceiling, minConfidence, limit].join(' ');
}
