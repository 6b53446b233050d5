import { isCodeName, isPublisher, wordSet } from '../../../values/lookalikes.js';
import { hasKnownSuffix } from '../../../values/suffixes.js';
import type { Entity } from '../entity.js';
import type { Candidate } from '../find.js';
import { isHostShaped } from '../names.js';
import { type Judged, NETWORK_WORD, type Place } from './place.js';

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
function isCalled(kind: RegExp, { before, after, heading, isListed }: Place): boolean {
  if (/[:=]\W{0,3}$/.test(before)) return kind.test(before);
  if (!isListed) return false;
  // A row may give the type in the cell beside the value.
  const beside = /^\W{1,5}([a-z _-]{2,12}?) ?(?:[",|\t]|$)/i.exec(after)?.[1] ?? '';
  return (
    kind.test(heading) ||
    (kind === HOST_LABEL &&
      (/^(?:domain|hostname|fqdn)/i.test(beside) || /\b(?:domain|hostname)\W{1,4}$/i.test(before)))
  );
}

export function judgeName(candidate: Candidate, place: Place): Entity | undefined {
  const { type, value } = candidate;
  const { written, before, after, isListed, line } = place;
  const name = written.trim();
  if (isCalled(HOST_LABEL, place)) return { type, value };
  // "Files" may head a list of the hosts that they call, so a plain suffix needs a label of its own.
  const mayBeFile = !line.isBare && (/[:=]\W{0,3}$/.test(before) || /name/.test(place.heading));
  if (mayBeFile && isCalled(FILE_LABEL, place)) return { type: 'SOFTWARE', value: name };
  if (
    isCodeName(name) ||
    /^\(|^ ?=[^>]/.test(after) ||
    /[$\\]$|(?<!\w)[)\]]\.$/.test(before.replace(/\\\\$/, ''))
  )
    return undefined;
  if (line.isBare) return { type, value };
  if (isPublisher(value)) return undefined;
  const labels = name.replace(/:\d+$/, '').split('.');
  const suffix = labels.at(-1) ?? '';
  if (/^(?:com|org)$/i.test(suffix) || suffix === 'net' || (suffix === 'NET' && !/\p{Ll}/u.test(name)))
    return { type, value };
  // "System.Net", "the end.It began", "myObject.id".
  if (/^\p{Lu}\p{Ll}/u.test(suffix) || /\p{Ll}.*\p{Lu}/u.test(name) || /^[a-z]+_/i.test(name))
    return undefined;
  const isUsual =
    suffix.length === 2 || suffix.startsWith('xn--') || USUAL_SUFFIXES.has(suffix.toLowerCase());
  const isObject = OBJECTS.has(labels[0]?.toLowerCase() ?? '');
  if (isObject && (labels.length === 2 || !isUsual || suffix === 'id')) return undefined;
  const hasHostMarks =
    /[\d-]|^www\./.test(value) || NETWORK_WORD.test(before) || (isListed && !/[`"']$/.test(before));
  return isUsual || hasHostMarks || NETWORK_WORD.test(place.heading) ? { type, value } : undefined;
}

/** Attacks run them, and so does every other machine. */
const SYSTEM_PROGRAM =
  /^(?:(?:[a-z]:\\windows|%(?:windir|systemroot)%)\\(?:(?:system32|syswow64)\\(?:wbem\\|windowspowershell\\v1\.0\\)?)?)?(?:cmd|powershell|pwsh|rundll32|regsvr32|mshta|[wc]script|msiexec|certutil|bitsadmin|schtasks|wmic|svchost|explorer|lsass|net|netsh|reg|sc|curl|vssadmin|bcdedit|conhost|whoami|taskkill|winword|excel|outlook|chrome|msedge)\.exe$|^(?:kernel32|ntdll|user32|advapi32)\.dll$|^\/(?:usr\/)?bin\/(?:ba|z)?sh$|^\/dev\/null$/i;

export function judgeFile({ type, value, isDefanged }: Candidate, place: Place): Judged | undefined {
  const isHost = isHostShaped(value) && !isDefanged && isCalled(HOST_LABEL, place);
  if (isHost && hasKnownSuffix(value, true)) return { type: 'DOMAIN', value: value.toLowerCase() };
  if (place.line.isBare)
    return /^\w+\/[\w.]+$/.test(value) && isCodeName(value) ? undefined : { type, value };
  if (/^(?:node|vue|react|next|angular)\.js$/i.test(value) || place.after.startsWith('(')) return undefined;
  return SYSTEM_PROGRAM.test(value) ? { type, value, aside: 'it is a part of the system' } : { type, value };
}
