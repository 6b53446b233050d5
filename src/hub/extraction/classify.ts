import { hasFileExtension, isLikelierFile } from '../../values/lookalikes.js';
import { DEFANGED_DOT, refangProse, restoreDots } from '../../values/prose.js';
import { hasKnownSuffix } from '../../values/suffixes.js';
import { address } from './addresses.js';
import { bitcoinAddress } from './bitcoin.js';
import type { Entity, EntityType } from './entity.js';
import { REGISTRY_ROOT, readsAsSentence, WINDOWS_ROOT } from './files.js';
import { emailAddress, isHostShaped, isPlainName, LONGEST_VALUE, splitUrl } from './names.js';

const HASH_TYPES: Readonly<Record<number, EntityType>> = { 32: 'MD5', 40: 'SHA1', 64: 'SHA256' };
const REGISTRY_KEY = new RegExp(
  String.raw`^(?:${REGISTRY_ROOT}|\\?(?:REGISTRY\\(?:MACHINE|USER)|SOFTWARE|SYSTEM\\\w{0,7}ControlSet\d{0,3})\\).`,
  'i',
);
const WINDOWS_PATH = new RegExp(`^${WINDOWS_ROOT}.`, 'i');
export const PHONE = String.raw`\+[1-9](?:[ .()-]{0,2}\d){7,14}|\(\d{3}\) ?\d{3}[ .-]\d{4}|[2-9]\d\d-\d{3}-\d{4}`;
const WHOLE_PHONE = new RegExp(`^(?:${PHONE})$`);

export function phoneNumber(text: string): Entity {
  return { type: 'PHONE_NUMBER', value: text.replace(/[^+\d]/g, '') };
}

/**
 * The value that one refanged word is. A word that stands `alone` was put there as a value, so it gets
 * the benefit of doubts that a word in a sentence does not.
 */
export function classifyWord(word: string, alone: boolean): Entity | undefined {
  const text = restoreDots(word);
  if (text.length < 3 || text.length > LONGEST_VALUE) return undefined;
  const hashType = HASH_TYPES[text.length];
  if (hashType && /^[\da-f]+$/i.test(text)) return { type: hashType, value: text.toLowerCase() };
  if (!text.includes('.') && /^CVE-\d{4}-\d{4,12}$/i.test(text))
    return { type: 'CVE', value: text.toUpperCase() };
  if (!/[.:]/.test(text)) {
    const wallet = bitcoinAddress(text);
    return wallet ? { type: 'BITCOIN_ADDRESS', value: wallet } : undefined;
  }
  if (isPlainName(text))
    return isHost(text, word !== text, alone) && (word !== text || !isLikelierFile(text))
      ? { type: 'DOMAIN', value: text.toLowerCase() }
      : fileName(text, alone);
  const email = emailAddress(text);
  if (email) return alone || hasKnownSuffix(email.value.replace(/^.*@/, ''), true) ? email : undefined;
  return address(text) ?? location(text, word.includes(DEFANGED_DOT), alone) ?? fileName(text, alone);
}

function isHost(name: string, defanged: boolean, alone: boolean): boolean {
  return hasKnownSuffix(name, alone || defanged) || (alone && defanged && !hasFileExtension(name));
}

/** A URL, or a host with or without a port. */
function location(text: string, defanged: boolean, alone: boolean): Entity | undefined {
  const url = splitUrl(text);
  if (!url) return undefined;
  if (url.hasScheme) return { type: 'URL', value: url.value };
  const numeric = url.host === text ? undefined : address(url.host);
  if (!numeric) {
    if (!isHostShaped(url.host) || !isHost(url.host, defanged, alone)) return undefined;
    if (text === url.host && !defanged && isLikelierFile(text)) return undefined;
  }
  // Two addresses with a slash between them are a list.
  if (numeric && address(text.slice(url.host.length + 1))) return undefined;
  if (url.hasPath) return { type: 'URL', value: url.value };
  return numeric ?? { type: 'DOMAIN', value: url.host.toLowerCase() };
}

function fileName(text: string, alone: boolean): Entity | undefined {
  if (text.length > 1024 || /[:*?"<>|]/.test(text)) return undefined;
  const hasOtherExtension = alone && /[\p{L}\p{N}_)\]]{2}\.[a-z][a-z\d_]{0,9}$/iu.test(text.slice(-14));
  return hasFileExtension(text) || hasOtherExtension ? { type: 'SOFTWARE', value: text } : undefined;
}

/** The value that a whole line or field is, spaces and all; undefined when it is anything else. */
export function classify(line: string): Entity | undefined {
  const written = line.trim();
  if (written.length > LONGEST_VALUE) return undefined;
  // A URL that nobody defanged keeps whatever looks like defanging in its path.
  const marked = /^(?:https?|ftp):\/\/[\w.:-]{1,260}\/\S*$/i.test(written) ? written : refangProse(written);
  const text = restoreDots(marked);
  if (WHOLE_PHONE.test(text) && !address(text.slice(1))) return phoneNumber(text);
  const rooted = rootedValue(text);
  if (rooted) return rooted;
  if (/\s/.test(text)) return spacedValue(text);
  if (isDecorated(text)) return undefined;
  return classifyWord(marked, true);
}

/** Whether the text is a list or a wrapped value, which the reader of sentences takes apart. */
function isDecorated(text: string): boolean {
  if (/^[a-z][a-z\d+.-]{0,19}:\/\//i.test(text))
    return /^[^?#]*[,;|]https?:\/\/|^[^/]*\/\/[^/?#]*[,;|"]/i.test(text);
  return /^[-*•"'`<([“‘]/.test(text) || /[,;|=]/.test(text.replace(/[/?@].*/, ''));
}

function rootedValue(text: string): Entity | undefined {
  const isKey = REGISTRY_KEY.test(text);
  if (!isKey && !WINDOWS_PATH.test(text) && !/^~?\/[\w.][^/]*\/[^/]/.test(text)) return undefined;
  const segments = text.split(isKey || text.includes('\\') ? '\\' : '/');
  const isProse = segments.some((segment, index) => index > 0 && readsAsSentence(`_${segment}`));
  // A command line, or a path with a remark after it.
  const goesOn = /\.\w{2,4} (?![^\\]*\.\w{2,4}$)|\.exe | [/-]\w| [=–] |[`|]/i.test(text);
  if (
    isProse ||
    goesOn ||
    holdsValue(text.split(/\s+/).slice(1, -1)) ||
    / [A-Z]:\\| HK\w+\\|:\/\//.test(text)
  )
    return undefined;
  return { type: isKey ? 'REGISTRY_KEY' : 'SOFTWARE', value: text };
}

/** A file name, or the URL of a file, with spaces in it. */
function spacedValue(text: string): Entity | undefined {
  if (text.length > 512 || !hasFileExtension(text) || readsAsSentence(text)) return undefined;
  const [first = '', ...rest] = text.split(/\s+/);
  if (holdsValue(rest.slice(0, -1)) || rest.some((word) => word.includes('://'))) return undefined;
  const url = splitUrl(text);
  if (url?.hasScheme) return hasFileExtension(first) ? undefined : { type: 'URL', value: url.value };
  const last = classifyWord(rest.at(-1) ?? '', false);
  if (holdsValue([first]) || (last && last.type !== 'SOFTWARE')) return undefined;
  return fileName(text, true);
}

const holdsValue = (words: string[]): boolean =>
  words.some((word) => classifyWord(word, false) !== undefined);

/**
 * A value whose sender named its type, in the form that extraction would give it. Undefined when it is
 * of none of these types.
 */
export function classifyAs(written: string, types: readonly EntityType[]): Entity | undefined {
  // Restoring a defanged value shortens it, but not by this much.
  if (written.length > 4 * LONGEST_VALUE) return undefined;
  const found = classify(written);
  if (found && types.includes(found.type)) return found;
  const text = restoreDots(refangProse(written.trim()));
  if (text === '' || text.length > LONGEST_VALUE) return undefined;
  const host = text.replace(/\.$/, '');
  if (types.includes('DOMAIN') && isHostShaped(host)) return { type: 'DOMAIN', value: host.toLowerCase() };
  const url = types.includes('URL') ? splitUrl(text) : undefined;
  if (url && (url.hasScheme || isHostShaped(url.host))) return { type: 'URL', value: url.value };
  if (types.includes('MALWARE')) return { type: 'MALWARE', value: text.toUpperCase() };
  if (types.includes('PHONE_NUMBER') && /^\+?[\d .()-]{5,30}$/.test(text)) return phoneNumber(text);
  const freeForm = types.find((type) => type === 'SOFTWARE' || type === 'REGISTRY_KEY' || type === 'X_ID');
  return freeForm && { type: freeForm, value: text };
}
