import { address } from './addresses.js';
import type { Entity } from './entity.js';

export const LONGEST_VALUE = 8192;

const LABEL = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_-]{0,62}$/u;

/** The usual name, in ASCII, which is much quicker to tell. */
export const isPlainName = (text: string): boolean =>
  text.length <= 253 && /^(?:\w[\w-]{0,62}\.)+[a-zA-Z][\w-]{1,62}$/.test(text);

/** Whether the text has the form of a host name with a dot in it, whatever its suffix. */
export function isHostShaped(text: string): boolean {
  if (text.length > 253) return false;
  if (isPlainName(text)) return true;
  const labels = text.split('.');
  return (
    labels.length > 1 && labels.every((label) => LABEL.test(label)) && /^\p{L}./u.test(labels.at(-1) ?? '')
  );
}

export function emailAddress(text: string): Entity | undefined {
  if (!text.includes('@')) return undefined;
  const [, host] = /^[\p{L}\p{N}.!#$%&'*+=?^_`{|}~-]{1,128}@([^@]{3,253})$/u.exec(text) ?? [];
  if (!host || !(isHostShaped(host) || address(host.replace(/^\[|\]$/g, '')))) return undefined;
  return { type: 'EMAIL_ADDRESS', value: text.toLowerCase() };
}

const URL_PARTS =
  /^([a-z][a-z\d+.-]{0,19}:\/\/)?([^\s/?#@\\]{0,256}@)?(\[[\da-f:.]{2,45}\]|[^\s/?#:@\\[\]]{0,253})(:\d{0,5})?([/?#\\].*)?$/i;

export interface Url {
  /** With scheme and host in lower case. The rest keeps its case, which matters to the server. */
  readonly value: string;
  readonly hasScheme: boolean;
  readonly hasPath: boolean;
  readonly host: string;
}

export function splitUrl(text: string): Url | undefined {
  const parts = text.length > LONGEST_VALUE ? null : URL_PARTS.exec(text);
  if (!parts) return undefined;
  const [, scheme = '', user = '', host = '', port = '', rest = ''] = parts;
  if ((!host && !rest) || (!scheme && (user || !host || rest.startsWith('\\')))) return undefined;
  return {
    value: `${scheme.toLowerCase()}${user}${host.toLowerCase()}${port}${rest}`,
    hasScheme: scheme !== '',
    hasPath: rest !== '',
    host: host.replace(/^\[|\]$|\.$/g, ''),
  };
}

/** The domain or address that a URL points at. */
export function hostOf(url: string): Entity | undefined {
  const host = splitUrl(url)?.host ?? '';
  return address(host) ?? (isHostShaped(host) ? { type: 'DOMAIN', value: host.toLowerCase() } : undefined);
}
