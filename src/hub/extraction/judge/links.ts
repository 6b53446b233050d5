import { isCodeName, isPublisher } from '../../../values/lookalikes.js';
import { hasKnownSuffix } from '../../../values/suffixes.js';
import { isInternal } from '../addresses.js';
import type { Candidate } from '../find.js';
import { hostOf } from '../names.js';
import type { Place } from './place.js';

export function isLink({ value, isDefanged }: Candidate, { line }: Place): boolean {
  const host = hostOf(value);
  // A host may be written as one number.
  if (!host)
    return (
      (line.isBare && /^[^/]*\/\/[\w/-]/.test(value)) || /^https?:\/\/(?:\d{8,10}|0x[\da-f]{8})\b/.test(value)
    );
  if (host.type !== 'DOMAIN' || line.isBare || isDefanged) return true;
  return hasKnownSuffix(host.value, true) && (value.includes('://') || !isCodeName(host.value));
}

const CITATIONS =
  /^(?:\d+ )?(?:(?:additional|external|further|related|other) )?(?:references?|sources|resources|reading|see also|bibliography|footnotes|acknowledge?ments|articles|posts|research)$/;
const CITING =
  /\b(?:blog ?post|our (?:blog|report|analysis|research)|advisory|bulletin|write-?up|white ?paper|full report|documentation|references?\W{1,4}$|see also|for more (?:information|details))/i;

export function whyNoIndicator({ value, isDefanged }: Candidate, place: Place): string | undefined {
  const { line, before, heading, isListed } = place;
  const { outline, defangs, isMail } = place.setting;
  const host = hostOf(value);
  if (host && isInternal(host) && !line.isBare) return 'it is an internal address';
  if (isDefanged || host?.type !== 'DOMAIN') return undefined;
  if (isPublisher(host.value)) return CITED;
  if (isMail) return undefined;
  const lead = `${/\w/.test(before) || /[.!?]\s*$/.test(outline.previous) ? '' : outline.previous} ${before}`;
  const isFootnote = /^\s*\[\^?\d{1,3}\]:? /.test(line.text.slice(0, 12));
  if (CITATIONS.test(heading) || CITING.test(lead) || isFootnote) return CITED;
  const isInProse =
    before.endsWith('](') || (!isListed && value.startsWith('https:') && !/["'`=]$/.test(before));
  return defangs && isInProse ? 'it is a live link in a text that defangs its indicators' : undefined;
}

const CITED = 'it is a link that the text cites';
export const CONTACT =
  /\b(?:contact us|(?:any|for) (?:questions|inquiries|enquiries)|(?:press|media) contact|report (?:incidents?|suspicious|this)|authors?:)/i;

export function isContact(value: string, { before }: Place): boolean {
  return isPublisher(value.slice(value.lastIndexOf('@') + 1)) || CONTACT.test(before);
}
