import { clip } from '../formats/words.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import { pathKey } from '../mapping/tables/mappings.js';
import { findAt, patternOf } from '../mapping/values/stix-values.js';
import type { StixObject } from '../stix/object.js';
import { termsIn } from '../stix/pattern/terms.js';
import { isBenign } from '../stix/validity.js';
import { MESSAGE } from './messages.js';

/** Why an indicator gives the service no value. */
export function whyUnsent(mappings: Mappings, indicator: StixObject): string {
  if (indicator.revoked === true || isBenign(indicator)) return MESSAGE.inactive;
  const pattern = patternOf(indicator);
  if (!pattern) return MESSAGE.otherLanguage;
  const terms = termsIn(pattern);
  if (terms.some(({ path, constant }) => findAt(mappings, path, constant).length > 0))
    return MESSAGE.noValues;
  const mapped = terms.filter(({ path }) => mappings.typesByPath.has(pathKey(path)));
  if (mapped[0]) {
    const { path, constant } = mapped[0];
    return `Kept and served; nothing is sent, since ${JSON.stringify(clip(constant.text, 80))} is no valid value for ${path.objectType}.`;
  }
  return terms.length > 0 ? MESSAGE.noSuchType : MESSAGE.noValues;
}
