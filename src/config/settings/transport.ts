import { canonicalBlock } from '../../access/addresses.js';
import { SECOND } from '../../clock/duration.js';
import { duration, list, parsed, text, toggle } from '../parsers.js';
import type { SettingTable } from '../setting.js';

const file = { schema: text.optional(), placeholder: 'FILE', kind: 'path' } as const;

const proxy = parsed(
  (given) => (given.toLowerCase() === 'loopback' ? 'loopback' : canonicalBlock(given)),
  'an address, a CIDR block or "loopback"',
).refine(
  (block) => !block.endsWith('/0'),
  'name the proxies: trusting everyone lets a client pick its address',
);

export const transportSettings = {
  'tls-cert': {
    description: "The server's certificate chain in PEM. It is read again when it changes",
    ...file,
  },
  'tls-key': { description: "That certificate's private key in PEM", ...file },
  'tls-key-passphrase': {
    description: 'The passphrase of an encrypted private key',
    schema: text.optional(),
    kind: 'secret',
  },
  'tls-client-ca': {
    description: 'Authorities, in PEM, whose client certificates may be mapped to accounts by name',
    ...file,
  },
  'tls-client-certificates': {
    description: 'Ask clients for a certificate even without --tls-client-ca, to map it by fingerprint',
    schema: toggle,
    default: 'false',
  },
  'allow-plain-http': {
    description: 'Serve without TLS on an address that is not loopback, as behind a proxy that ends TLS',
    schema: toggle,
    default: 'false',
  },
  'trust-proxy': {
    description: 'Proxies whose X-Forwarded-* headers are believed: addresses, CIDR blocks or "loopback"',
    schema: list(proxy).default([]),
    placeholder: 'ADDRESSES',
  },
  'request-timeout': {
    description: 'How long a request may take to arrive, and a reply may wait for its reader',
    schema: duration(SECOND).refine((ms) => ms < 2 ** 31, 'expected at most 24d'),
    default: '5m',
    placeholder: 'DURATION',
  },
} satisfies SettingTable;
