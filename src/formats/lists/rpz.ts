import type { ListFormat } from './format.js';
import { KINDS } from './format.js';

/** A name has 253 characters at most, and this leaves 63 for the zone's own. */
const LONGEST_OWNER = 189;

/** A response policy zone. Its names are relative, so the resolver may call it what it likes. */
export const RPZ: ListFormat = {
  mediaType: 'text/dns',
  syntaxes: ['domain', ...KINDS.ip],
  hasSerial: true,
  head: (_, serial) =>
    `$TTL 60\n@ SOA localhost. hostmaster.localhost. ${serial} 60 60 2592000 60\n@ NS localhost.\n`,
  spell(value, syntax): string | undefined {
    // A name that ends in an `rpz-` label would be a trigger of another kind.
    if (syntax === 'domain')
      return value.length <= LONGEST_OWNER && !/\.rpz-[^.]*$/.test(value) ? value : undefined;
    const isIpv4 = syntax.startsWith('ipv4');
    const [address = '', length = isIpv4 ? '32' : '128'] = value.split('/');
    const words = isIpv4 ? address.split('.') : address.replace('::', ':zz:').split(':').filter(Boolean);
    return length === '0' ? undefined : `${length}.${words.reverse().join('.')}.rpz-ip`;
  },
  line: (owner) => `${owner} CNAME .\n`,
};
