import { hasKnownSuffix } from './suffixes.js';

// Refanging for running text and typed input. Stored keys come from `refang`, so spellings can be added here freely.

/** Stands for a defanged dot until the value is read: whoever defangs "evil[.]zip" means a host. */
export const DEFANGED_DOT = '\ue000';

/** Markdown may escape the brackets, and a second pass of a tool doubles them. */
const bracketed = (mark: string): RegExp =>
  new RegExp(String.raw` ?(?:(?:\\?\[){1,2}|[({<]) ?(?:${mark}) ?(?:(?:\\?\]){1,2}|[)}>]) ?`, 'gi');
const DOT = bracketed(String.raw`\\?\.|d[o0]t|punto|point`);
const USUAL_DOT = /\b\[\.\]\b/g;
const AT = bracketed('@|at');
/** "evil[.com]", "evil.[com]", and a bracket that lost its partner. */
const HALF_BRACKETED =
  /(?<=[a-z\d])(?:(?:\[\.|\.\[)([a-z\d-]{1,63})\]|\[\.|\.\]|\[,\])(?:(?<=\])|(?=[a-z\d]))/gi;
const SPACED_ADDRESS = /(?<![\w.])\d{1,3}(?: (?:\.|dot) \d{1,3}){3}(?!\w| \. \d)/gi;
/** In lower case, "dot" is too common a word to trust with fewer than two of them. */
const SPELLED_HOST = /(?<![\w-])[\w-]{1,63}(?:(?: dot [\w-]{1,63}){2,8}|(?: DOT [\w-]{1,63}){1,8})/g;
const SEPARATOR = /\\?[[({](:\/\/|:\/|\/\/|:|\/)\\?[\])}]/g;
const SCHEME_NAME = String.raw`\[?(?:h(?:[tx*_]{2}|x|\[[tx]{1,2}\]t?)p|meow|(f)[tx]p)(s|\[s\]|\(s\))?\]?`;
const SCHEME = new RegExp(
  String.raw`(?<![a-z])${SCHEME_NAME}(?: ?: ?\/{2,3}(?: (?=[\w-]{1,63}${DEFANGED_DOT}))?|(?::\/|\/\/|:?__)(?=[\w-]{1,63}[.${DEFANGED_DOT}]\w))`,
  'gi',
);
/** Windows takes backslashes in a URL, and so malware writes them. */
const BACKSLASHED_URL = /(?<![a-z])h[tx]{2}ps?:\\{1,2}(?!\/)[^\s"'<>]{1,2048}/gi;
/** A host written as in a regular expression. A folder such as "Users\.aws\" has backslashes around it. */
const ESCAPED_HOST = /(?<![\w\\.-])[\w-]{1,63}(?:\\\.[\w-]{1,63}){1,10}(?![\w\\-])/g;
/** A URL as some JSON encoders write it. */
const ESCAPED_URL = /:\\\/\\\/[^\s"]*/g;
/** Characters that word processors and mail clients slip into values. */
const INVISIBLE = /[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]/g;

/** Each step follows a cheap test for its mark, since most lines have none. */
export function refangProse(written: string): string {
  let text = written.includes('[.]') ? written.replace(USUAL_DOT, DEFANGED_DOT) : written;
  if (!/[[({<\\/\u00ad-\udfff\ufeff]|\.\]|__| (?:\.|dot|DOT) /.test(text)) return text;
  text = text.replace(INVISIBLE, '');
  if (/[[({<]|\.\]/.test(text))
    text = text
      .replace(DOT, (match) => keepLoneSpace(match, DEFANGED_DOT))
      .replace(HALF_BRACKETED, `${DEFANGED_DOT}$1`)
      .replace(AT, (match) => keepLoneSpace(match, '@'))
      .replace(SEPARATOR, '$1');
  if (/ (?:\.|dot|DOT) /.test(text))
    text = text
      .replace(SPACED_ADDRESS, (address) => address.replace(/ \S+ /g, DEFANGED_DOT))
      .replace(SPELLED_HOST, (host) => ifHost(host, / dot /gi));
  if (text.includes('\\'))
    text = text
      .replace(ESCAPED_HOST, (host) => ifHost(host, /\\\./g))
      .replace(ESCAPED_URL, (url) => url.replaceAll('\\/', '/'))
      .replace(BACKSLASHED_URL, (url) => url.replaceAll('\\', '/'));
  if (!/\/\/|:\/|__/.test(text)) return text;
  return text.replace(SCHEME, (match, ftp, secure) => {
    // The bracket of a Markdown link is not the scheme's.
    const opening = match.startsWith('[') && !/[\])] ?:/.test(match.replace(/\[s\]|\(s\)/, '')) ? '[' : '';
    return `${opening}${ftp ? 'ftp' : 'http'}${secure ? 's' : ''}://`;
  });
}

/** Spaces belong to the disguise when they stand on both sides: "evil [dot] example". */
function keepLoneSpace(match: string, replacement: string): string {
  return match.endsWith(' ') && !match.startsWith(' ') ? `${replacement} ` : replacement;
}

function ifHost(written: string, dot: RegExp): string {
  const host = written.replace(dot, '.');
  const isHost = /^\d{1,3}(?:\.\d{1,3}){3}$/.test(host) || hasKnownSuffix(host, false);
  return isHost ? written.replace(dot, DEFANGED_DOT) : written;
}

export const restoreDots = (text: string): string =>
  text.includes(DEFANGED_DOT) ? text.replaceAll(DEFANGED_DOT, '.') : text;
