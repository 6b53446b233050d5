import { isInternal } from '../addresses.js';
import type { Entity } from '../entity.js';
import type { Candidate, Line } from '../find.js';
import { isOtherDigest } from './digests.js';
import { CONTACT, isContact, isLink, whyNoIndicator } from './links.js';
import { judgeFile, judgeName } from './names.js';
import { type Judged, type Place, placeOf, type Setting } from './place.js';
import { IN_SERIES, isVersion } from './versions.js';

// The last stage: what the words around a candidate say of it. A false value is worse than a missed one.

const MAIL_ROUTE =
  /^[\s>*-]{0,20}(?:to|cc|bcc|delivered-to|x-original-to|recipients?|received|message-id|in-reply-to)\**:/i;

/** The values among a line's candidates. */
export function judgeLine(line: Line, setting: Setting): Judged[] {
  const { text } = line;
  const judged: Judged[] = [];
  const isRoute = line.candidates.length > 0 && MAIL_ROUTE.test(text);
  let versionEnd: number | undefined;
  for (const candidate of line.candidates) {
    const { type, value, start, end, isDefanged } = candidate;
    // Whoever defangs a host means it, whatever stands around it.
    if (isDefanged && (type === 'DOMAIN' || (type === 'IP4' && !isInternal(candidate)))) {
      judged.push({ type, value });
      continue;
    }
    const place = placeOf(line, candidate, setting);
    if (type === 'IP4' && !isDefanged && !line.isBare) {
      const goesOn =
        versionEnd !== undefined && start - versionEnd < 12 && IN_SERIES.test(text.slice(versionEnd, start));
      if (isVersion(value, place, goesOn)) {
        versionEnd = end;
        continue;
      }
    }
    const verdict = judge(candidate, place);
    if (verdict)
      judged.push(isRoute && !isDefanged ? { ...verdict, aside: "it is on a mail's route" } : verdict);
  }
  return judged;
}

const setAside = (entity: Entity, aside: string | undefined): Judged =>
  aside ? { ...entity, aside } : entity;

function judge(candidate: Candidate, place: Place): Judged | undefined {
  const { type, value, isDefanged } = candidate;
  const entity = { type, value };
  switch (type) {
    case 'IP4':
    case 'IP6':
    case 'CIDR_BLOCK':
      if (place.line.isBare) return entity;
      if (isScopeOperator(entity)) return undefined;
      return setAside(entity, isInternal(entity) ? 'it is an internal address' : undefined);
    case 'URL':
      return isLink(candidate, place) ? setAside(entity, whyNoIndicator(candidate, place)) : undefined;
    case 'DOMAIN':
      return judgeName(candidate, place);
    case 'SOFTWARE':
      return judgeFile(candidate, place);
    case 'EMAIL_ADDRESS':
      return setAside(
        entity,
        !isDefanged && !place.line.isBare && isContact(value, place)
          ? "it is the author's address"
          : undefined,
      );
    case 'PHONE_NUMBER':
      return setAside(
        entity,
        !place.line.isBare && CONTACT.test(place.before) ? "it is the author's number" : undefined,
      );
    case 'MD5':
    case 'SHA1':
    case 'SHA256':
      return setAside(entity, isOtherDigest(place) ? 'it is not the hash of a file' : undefined);
    default:
      return entity;
  }
}

/** "Face::add" and "a::b" parse as IPv6, but come from source code. */
function isScopeOperator({ type, value }: Entity): boolean {
  return type === 'IP6' && !/^[\da-f]{4}:/.test(/\d/.test(value) ? value : '');
}
