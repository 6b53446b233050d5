import { isIPv6 } from 'node:net';
import { domainToASCII } from 'node:url';
import ipaddr from 'ipaddr.js';
import { refang } from './fang.js';

/** Gives a value's canonical form, or undefined when the text is not such a value. */
type Reader = (text: string) => string | undefined;

const MAX_VALUE_LENGTH = 8192;

const HIVES: Readonly<Record<string, string>> = {
  HKLM: 'HKEY_LOCAL_MACHINE',
  HKCU: 'HKEY_CURRENT_USER',
  HKCR: 'HKEY_CLASSES_ROOT',
  HKCC: 'HKEY_CURRENT_CONFIG',
  HKU: 'HKEY_USERS',
};

function ipv4(text: string): string | undefined {
  // Feeds pad octets with zeros to make them sort; none means octal.
  const octets = /^(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})(?:\/32)?$/.exec(text)?.slice(1).map(Number);
  return octets?.every((octet) => octet <= 255) ? octets.join('.') : undefined;
}

function ipv6(text: string): string | undefined {
  if (!text.includes(':')) return undefined;
  const address = text.replace(/^\[(.*)\]$|\/128$/, '$1');
  if (!isIPv6(address) || address.includes('%')) return undefined;
  return new URL(`http://[${address}]`).hostname.slice(1, -1);
}

function cidr(readAddress: Reader, family: typeof ipaddr.IPv4 | typeof ipaddr.IPv6, bits: number): Reader {
  return (text) => {
    const [, start, prefix] = /^([^/]+)\/(\d{1,3})$/.exec(text) ?? [];
    const address = start !== undefined && Number(prefix) < bits && readAddress(start);
    if (!address) return undefined;
    const network = family.networkAddressFromCIDR(`${address}/${Number(prefix)}`);
    return `${readAddress(network.toString())}/${Number(prefix)}`;
  };
}

function domain(text: string): string | undefined {
  if (text.length > 254 || !/^[\w.\u0080-\uffff-]+$/.test(text)) return undefined;
  const name = (/^[\w.-]+$/.test(text) ? text.toLowerCase() : domainToASCII(text)).replace(/\.$/, '');
  return /^(?:[\w-]{1,63}\.)+[a-z][a-z0-9-]{1,62}$/.test(name) ? name : undefined;
}

function email(text: string): string | undefined {
  const at = text.lastIndexOf('@');
  const mailbox = text.slice(0, at).replace(/^mailto:/i, '');
  const host = at > 0 && /^(?:[^\s@<>/:]+|"[^"]+")$/.test(mailbox) && domain(text.slice(at + 1));
  return host ? `${mailbox}@${host}` : undefined;
}

/** Only the scheme and the host are tidied: a consumer compares the rest character by character. */
function url(text: string): string | undefined {
  const [, scheme = '', authority = '', rest = ''] =
    /^([a-z][a-z0-9+.-]{0,31}:\/\/)?([^/?#]*)(.*)$/is.exec(text) ?? [];
  const hostAt = authority.lastIndexOf('@') + 1;
  const [port = ''] = /:\d{1,5}$/.exec(authority) ?? [];
  const written = authority.slice(hostAt, authority.length - port.length);
  const host =
    domain(written) ?? ipv4(written) ?? (scheme !== '' && /^\S+$/.test(written) && written.toLowerCase());
  return host ? `${scheme.toLowerCase()}${authority.slice(0, hostAt)}${host}${port}${rest}` : undefined;
}

function hash(digits: number): Reader {
  return (text) => (text.length === digits && /^[0-9a-f]+$/i.test(text) ? text.toLowerCase() : undefined);
}

/** STIX 2.1 section 6.17 wants the hive spelled out. */
function registryKey(text: string): string {
  return text.replace(
    /^(HK[A-Z_]+):?(?=\\|$)/i,
    (_, hive: string) => HIVES[hive.toUpperCase()] ?? hive.toUpperCase(),
  );
}

function bitcoinAddress(text: string): string | undefined {
  if (/^bc1[a-z0-9]{11,87}$/i.test(text)) return text.toLowerCase();
  return /^[13][a-z0-9]{25,34}$/i.test(text) ? text : undefined;
}

function phoneNumber(text: string): string | undefined {
  const number = text.replace(/[ ().-]/g, '');
  return /^\+?\d{5,20}$/.test(number) ? number : undefined;
}

const NETWORK_READERS = {
  ipv4,
  ipv6,
  'ipv4-cidr': cidr(ipv4, ipaddr.IPv4, 32),
  'ipv6-cidr': cidr(ipv6, ipaddr.IPv6, 128),
  domain,
  email,
  url,
};

const READERS = {
  ...NETWORK_READERS,
  md5: hash(32),
  sha1: hash(40),
  sha256: hash(64),
  sha512: hash(128),
  'registry-key': registryKey,
  'bitcoin-address': bitcoinAddress,
  'phone-number': phoneNumber,
  text: (text: string) => text,
};

export type Syntax = keyof typeof READERS;

/** The canonical form of a value in a syntax, or undefined when it does not fit. A value is always one line. */
export function canonicalValue(syntax: Syntax, text: string): string | undefined {
  const line = text.trim();
  if (line === '' || line.length > MAX_VALUE_LENGTH || /[\p{Cc}\p{Cs}\u2028\u2029]/u.test(line))
    return undefined;
  return READERS[syntax](syntax in NETWORK_READERS ? refang(line) : line);
}

/** The syntax that text has by its looks alone, with its canonical form. Anything else is `text`. */
export function recognise(text: string): { syntax: Syntax; value: string } {
  const line = refang(text.trim());
  if (line.length <= MAX_VALUE_LENGTH) {
    for (const syntax of RECOGNISABLE) {
      const value = READERS[syntax](line);
      if (value !== undefined) return { syntax, value };
    }
  }
  if (/^HK[A-Z_]+:?(?:\\|$)/i.test(line)) return { syntax: 'registry-key', value: registryKey(line) };
  return { syntax: 'text', value: line };
}

const RECOGNISABLE: readonly Syntax[] = [
  'ipv4',
  'domain',
  'md5',
  'sha1',
  'sha256',
  'sha512',
  'ipv6',
  'ipv4-cidr',
  'ipv6-cidr',
  'email',
  'url',
  'bitcoin-address',
  'phone-number',
];
