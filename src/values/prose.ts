import { hasKnownSuffix } from './suffixes.js';

/** Stands for a defanged dot until the value is read: whoever defangs "evil[.]zip" means a host. */
export const DEFANGED_DOT = '\ue000';

const DOT = / ?(?:\[ ?(?:\.|dot) ?\]|\((?:\.|dot)\)|\{(?:\.|dot)\}) ?/gi;
const AT = / ?(?:\[ ?(?:@|at) ?\]|\((?:@|at)\)|\{(?:@|at)\}) ?/gi;
const SEPARATOR = /\[(:\/\/|:|\/)\]/g;
const SCHEME = /(?<![a-z])(?:h(?:tt|xx|\*\*|\[(?:tt|xx)\])p|f(x)p)(s|\[s\]|\(s\))?(?=:\/\/)/gi;
/** A host written as in a regular expression. A folder such as "Users\.aws\" has backslashes around it. */
const ESCAPED_HOST = /(?<![\w\\.-])[\w-]{1,63}(?:\\\.[\w-]{1,63}){1,10}(?![\w\\-])/g;
/** A URL as some JSON encoders write it. */
const ESCAPED_URL = /:\\\/\\\/[^\s"]*/g;
/** Characters that word processors and mail clients slip into values. */
const INVISIBLE = /[\u00ad\u200b\u2060\ufeff]/g;

export function refangProse(text: string): string {
  return (
    text
      .replace(INVISIBLE, '')
      // Spaces belong to the disguise when they stand on both sides: "evil [dot] example".
      .replace(DOT, (match) => keepLoneSpace(match, DEFANGED_DOT))
      .replace(AT, (match) => keepLoneSpace(match, '@'))
      .replace(SEPARATOR, '$1')
      .replace(ESCAPED_HOST, (host) =>
        hasKnownSuffix(host.replaceAll('\\', ''), false) ? host.replaceAll('\\.', DEFANGED_DOT) : host,
      )
      .replace(ESCAPED_URL, (url) => url.replaceAll('\\/', '/'))
      .replace(SCHEME, (_, ftp, secure) => `${ftp ? 'ftp' : 'http'}${secure ? 's' : ''}`)
  );
}

function keepLoneSpace(match: string, replacement: string): string {
  return match.endsWith(' ') && !match.startsWith(' ') ? `${replacement} ` : replacement;
}

export const restoreDots = (text: string): string => text.replaceAll(DEFANGED_DOT, '.');
