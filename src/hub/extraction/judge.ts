import { isCodeName, isPublisher, wordSet } from '../../values/lookalikes.js';
import { hasKnownSuffix } from '../../values/suffixes.js';
import { isInternal } from './addresses.js';
import type { Entity } from './entity.js';
import { SENTENCE_WORDS } from './files.js';
import type { Candidate, Line } from './find.js';
import { hostOf, isHostShaped } from './names.js';
import type { Outline } from './outline.js';

// The last stage: what the words around a candidate say of it. A false value is worse than a missed one.

/** A value. With `aside`, the text names it and does not mean it as an indicator, for that reason. */
export interface Judged extends Entity {
  readonly aside?: string;
}

export interface Setting {
  readonly outline: Outline;
  /** Whether the author defangs, so that a live link is one that readers are meant to follow. */
  readonly defangs: boolean;
  /** A mail's words are the attacker's, and cannot excuse a link. */
  readonly isMail: boolean;
}

interface Place extends Setting {
  readonly line: Line;
  readonly written: string;
  readonly before: string;
  readonly after: string;
  readonly heading: string;
  /** Whether it fills a cell or an item of a list, with no word beside it. */
  readonly isListed: boolean;
}

const REACH = 60;
const CELL_START = /(?:^[\s\d.)•#>-]*|[|,;\t:"'`>[] *)[`"'*+_ ]*$/;
const CELL_END = /^[`"'*+_\]]* *(?:$|[|,;\t<])/;
const MAIL_ROUTE =
  /^[\s>*-]*(?:to|cc|bcc|delivered-to|x-original-to|recipients?|received|message-id|in-reply-to)\**:/i;

/** The values among a line's candidates. */
export function judgeLine(line: Line, setting: Setting): Judged[] {
  const { text } = line;
  const judged: Judged[] = [];
  const isRoute = MAIL_ROUTE.test(text.slice(0, REACH));
  let versionEnd: number | undefined;
  for (const candidate of line.candidates) {
    const { type, value, start, end, isDefanged } = candidate;
    const before = text.slice(Math.max(0, start - REACH), start);
    const after = text.slice(end, end + REACH);
    const place = {
      ...setting,
      ...{ line, before, after, written: text.slice(start, end) },
      heading: setting.outline.above(line, candidate),
      isListed: CELL_START.test(before) && CELL_END.test(after),
    };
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

function judge(candidate: Candidate, place: Place): Judged | undefined {
  const { type, value, isDefanged } = candidate;
  const entity = { type, value };
  const aside = (reason: string | undefined): Judged => (reason ? { ...entity, aside: reason } : entity);
  switch (type) {
    case 'IP4':
    case 'IP6':
    case 'CIDR_BLOCK':
      if (place.line.isBare) return entity;
      if (isScopeOperator(entity)) return undefined;
      return aside(isInternal(entity) ? 'it is an internal address' : undefined);
    case 'URL':
      return isLink(candidate, place) ? aside(whyNoIndicator(candidate, place)) : undefined;
    case 'DOMAIN':
      return judgeName(candidate, place);
    case 'SOFTWARE':
      return judgeFile(candidate, place);
    case 'EMAIL_ADDRESS':
      return aside(
        !isDefanged && !place.line.isBare && isContact(value, place)
          ? "it is the author's address"
          : undefined,
      );
    case 'PHONE_NUMBER':
      return aside(
        !place.line.isBare && CONTACT.test(place.line.text) ? "it is the author's number" : undefined,
      );
    case 'MD5':
    case 'SHA1':
    case 'SHA256':
      return aside(isOtherDigest(place) ? 'it is not the hash of a file' : undefined);
    default:
      return entity;
  }
}

const VERSION_LABEL =
  /(?:\b(?:v|ver|\w*versions?|builds?|releases?|rev|revision|firmware|patch|hotfix|sections?|clause|chapter|oid)\b[\s.:="'`*(]*|\b[a-z][\w-]*\/|[<≤≥] ?=? |[<>]= ?)$/i;
const VERSION_TALK =
  /\b(?:versions?|upgrad|updat|patch|fixed|affect|vulnerab|releas|firmware|install|running|prior to|earlier|later|CVE-)/i;
const VERSION_FOLLOWS = /^ (?:and|or) (?:earlier|later|prior|below|above|older|newer|before)\b/i;
const NETWORK_WORD =
  /\b(?:ips?|ipv4|address(?:es)?|c2|c&c|cnc|hosts?|hosted|dns|resolv\w*|connect\w*|contact\w*|beacon\w*|ping\w*|block\w*|scan\w*|traffic|proxy|src|dst|source|destination|domains?|sites?|c2s)\b/i;
const IN_SERIES = /^(?:,| |and|or|to|through|[–/-])+$/;

/** Few addresses have three small numbers at their start, and nearly all versions do. */
function isVersion(
  value: string,
  { before, after, heading, written, isListed }: Place,
  goesOn: boolean,
): boolean {
  if (written.includes(':')) return false;
  const [first = 0, second = 0, third = 0] = value.split('.').map(Number);
  const isSmall = (first <= 30 && second <= 20 && third <= 30) || second + third === 0;
  // "tcp/203.0.113.9" and "> 203.0.113.9" are addresses, so a mark alone is not enough.
  const label = VERSION_LABEL.exec(before)?.[0];
  if (label !== undefined && (isSmall || /^[a-z]+[^/]*$/i.test(label) || /^[A-Z][a-z]/.test(label)))
    return true;
  if (VERSION_FOLLOWS.test(after) || (isListed && /\b(?:versions?|builds?)\b/.test(heading))) return true;
  // An OID goes on where tcpdump would have a port.
  if (!isSmall || goesOn || /^\.\d/.test(after)) return isSmall;
  const nearest = before.split(/\s+/).slice(-4).join(' ');
  if (NETWORK_WORD.test(nearest) || NETWORK_WORD.test(heading)) return false;
  if (VERSION_TALK.test(before + after) || VERSION_TALK.test(heading)) return true;
  const [, product = ''] = /(\S*\p{Lu}\S*(?<=\w))[ *]+\(?$/u.exec(before) ?? [];
  return (
    product !== '' &&
    !SENTENCE_WORDS.has(product.toLowerCase()) &&
    !/^(?:from|to|and|also|servers?|\w+ed)$/i.test(product)
  );
}

/** "Face::add" and "a::b" parse as IPv6, but come from source code. */
function isScopeOperator({ type, value }: Entity): boolean {
  return type === 'IP6' && !/^[\da-f]{4}:/.test(/\d/.test(value) ? value : '');
}

/** Suffixes that are common in names and rare at the end of an identifier. Those of countries count too. */
const USUAL_SUFFIXES = wordSet(`
  com net org edu gov mil int info biz xyz top site online club shop store live app dev pro icu vip cloud tech space
  website fun buzz cyou sbs cfd lol monster quest bond digital world today asia mobi news agency onion i2p bit bazar
  example test invalid
`);
/** What programs call their objects, and logs their fields. */
const OBJECTS = wordSet(`
  document window location navigator console this self os sys process parent user event file request response req res
  obj object item data args config result client ctx app math json np pd logger logging log source destination host
  threading subprocess socket string wscript system service device agent rule pe
`);
const HOST_LABEL = /\b(?:domains?|hosts?|hostnames?|fqdns?|c2|c c|c&c)(?: names?)?\W{0,4}$/i;
const FILE_LABEL = /\b(?:file ?names?|files?|attachments?)\W{0,4}$/i;

/** Whether a label or the heading says what kind of name it is. */
function isCalled(kind: RegExp, { before, heading, isListed }: Place): boolean {
  return /[:=]\W{0,3}$/.test(before) ? kind.test(before) : isListed && kind.test(heading);
}

function judgeName(candidate: Candidate, place: Place): Entity | undefined {
  const { type, value, isDefanged } = candidate;
  const { written, before, after, isListed, line } = place;
  if (isDefanged) return { type, value };
  const name = written.trim();
  if (!line.isBare && isCalled(FILE_LABEL, place)) return { type: 'SOFTWARE', value: name };
  if (
    isCodeName(name) ||
    /^\(|^ ?=[^>]/.test(after) ||
    /[$\\]$|(?<!\w)[)\]]\.$/.test(before.replace(/\\\\$/, ''))
  )
    return undefined;
  if (line.isBare) return { type, value };
  if (isPublisher(value)) return undefined;
  if (isCalled(HOST_LABEL, place)) return { type, value };
  const labels = name.replace(/:\d+$/, '').split('.');
  const suffix = labels.at(-1) ?? '';
  if (/^(?:com|org)$/i.test(suffix) || /^(?:net|NET)$/.test(suffix)) return { type, value };
  // "System.Net", "the end.It began", "myObject.id".
  if (/^\p{Lu}\p{Ll}/u.test(suffix) || /\p{Ll}.*\p{Lu}/u.test(name) || /^[a-z]+_/i.test(name))
    return undefined;
  const isUsual =
    suffix.length === 2 || suffix.startsWith('xn--') || USUAL_SUFFIXES.has(suffix.toLowerCase());
  const isObject = OBJECTS.has(labels[0]?.toLowerCase() ?? '');
  if (isObject && (labels.length === 2 || !isUsual || /^(?:id|is|to|at|in|info)$/.test(suffix)))
    return undefined;
  const hasHostMarks =
    /[\d-]|^www\./.test(value) || NETWORK_WORD.test(before) || (isListed && !/[`"']$/.test(before));
  return isUsual || hasHostMarks || NETWORK_WORD.test(place.heading) ? { type, value } : undefined;
}

/** Attacks run them, and so does every other machine. */
const SYSTEM_PROGRAM =
  /^(?:(?:[a-z]:\\windows|%(?:windir|systemroot)%)\\(?:(?:system32|syswow64)\\(?:wbem\\|windowspowershell\\v1\.0\\)?)?)?(?:cmd|powershell|pwsh|rundll32|regsvr32|mshta|[wc]script|msiexec|certutil|bitsadmin|schtasks|wmic|svchost|explorer|lsass|net|netsh|reg|sc|curl|vssadmin|bcdedit|conhost|whoami|taskkill|winword|excel|outlook|chrome|msedge)\.exe$|^(?:kernel32|ntdll|user32|advapi32)\.dll$|^\/(?:usr\/)?bin\/(?:ba|z)?sh$|^\/dev\/(?:null|tcp\/.*)$/i;

function judgeFile({ type, value }: Candidate, place: Place): Judged | undefined {
  const isHost = isHostShaped(value) && !place.line.isBare && isCalled(HOST_LABEL, place);
  if (isHost && hasKnownSuffix(value, true)) return { type: 'DOMAIN', value: value.toLowerCase() };
  if (place.line.isBare)
    return /^\w+\/[\w.]+$/.test(value) && isCodeName(value) ? undefined : { type, value };
  if (/^(?:node|vue|react|next|angular)\.js$/i.test(value) || place.after.startsWith('(')) return undefined;
  return SYSTEM_PROGRAM.test(value) ? { type, value, aside: 'it is a part of the system' } : { type, value };
}

function isLink({ value, isDefanged }: Candidate, { line }: Place): boolean {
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
  /\b(?:blog ?post|our (?:blog|report|analysis|research)|advisory|bulletin|write-?up|white ?paper|full report|documentation|references?:|see also|for more (?:information|details))/i;

function whyNoIndicator({ value, isDefanged }: Candidate, place: Place): string | undefined {
  const { line, before, heading, outline, defangs, isMail, isListed } = place;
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
const CONTACT =
  /\b(?:contact us|(?:any|for) (?:questions|inquiries|enquiries)|(?:press|media) contact|report (?:incidents?|suspicious|this)|authors?:)/i;

function isContact(value: string, { before }: Place): boolean {
  return isPublisher(value.slice(value.lastIndexOf('@') + 1)) || CONTACT.test(before);
}

const OTHER_DIGEST =
  /\b(?:imp ?hash|import hash|authenti ?hash|pe ?hash|v ?hash|telfhash|cdhash|rich ?(?:pe )?(?:header|hash)|ja[34]\w?|jarm|hassh\w*|thumbprint|fingerprint|serial|certificates?|certs?|commit|mutex(?:es)?|keys?|iv|password|token|guid|uuid|(?:session|campaign|bot|client|victim|transaction) ?id|txid)(?:e?s)?\b/gi;
const FILE_WORD =
  /\b(?:files?|samples?|payloads?|binary|loader|dropper|sha ?-?(?:1|256)|md5)\b|[\da-f]{32}|\.\w{3}\b/i;

/** A label counts when nothing but its own qualifiers stand between it and the digits: "JA3 hash (MD5): ". */
function isOtherDigest({ before, after, heading, isListed }: Place): boolean {
  const lead = before.replaceAll('_', ' ');
  const label = [...lead.matchAll(OTHER_DIGEST)].at(-1);
  const between = label && lead.slice(label.index + label[0].length);
  if (between !== undefined && /^(?:\W|hash|value|number|is|was|of|sha-?\d+|md5){0,12}$/i.test(between))
    return true;
  const [, tag = ''] = /^[`"'*+]* ?[(,|\t] ?"?([\w ]{3,20})"? ?(?:[),|\t]|$)/.exec(after) ?? [];
  if (tag.trim().replace(OTHER_DIGEST, '') === '' && tag !== '') return true;
  if (!isListed || FILE_WORD.test(before.replace(/[\da-f]{8,}/gi, ''))) return false;
  return (
    heading.search(OTHER_DIGEST) >= 0 &&
    heading.split(' ').length <= 4 &&
    !/files?|samples?|signed/.test(heading)
  );
}
