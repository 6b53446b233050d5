import type { IssuedSecret } from '../../operations/accounts.js';
import { API_ROOT } from '../../taxii/resources.js';
import { TAXII_MEDIA_TYPE } from '../../taxii/respond.js';
import { columns } from '../command.js';

/** What `serve` prints when it is ready. */
export interface Greeting {
  url: string;
  discovery: string;
  console: string;
  upstream: string;
  /** On the first start alone. */
  account?: IssuedSecret;
  curl?: string;
  list?: string;
}

export function greetingOf(given: {
  url: string;
  publicUrl: string | undefined;
  upstream: string | undefined;
  account: IssuedSecret | undefined;
  token: string | null | undefined;
  collection: string | undefined;
}): Greeting {
  const { url, account, collection } = given;
  const base = given.publicUrl ?? url;
  const path = collection ? `${collection}/objects/?match%5Btype%5D=indicator&limit=20` : '';
  return {
    url,
    discovery: `${base}/taxii2/`,
    console: `${base}/console/`,
    upstream: given.upstream ?? `${base}/api/ (the built-in hub)`,
    ...(given.token && { list: `${base}/t/${given.token}/lists/${collection ?? 'COLLECTION'}/ip.txt` }),
    ...(account && {
      account,
      curl: `curl -u ${account.name}:${account.secret} -H 'Accept: ${TAXII_MEDIA_TYPE}' '${base}${API_ROOT}/collections/${path}'`,
    }),
  };
}

export function greetingLines({
  url,
  discovery,
  console,
  upstream,
  account,
  curl,
  list,
}: Greeting): string[] {
  const indented = (rows: string[][]): string[] => ['', ...columns(rows).map((line) => `  ${line}`), ''];
  const places = [
    ['Discovery', discovery],
    ['Console', console],
    ['Upstream', upstream],
  ];
  const lines = [`enclave-bridge is listening on ${url}`, ...indented(places)];
  if (!account) return lines;
  const login = [
    ['Account', account.name],
    ['Secret', account.secret],
  ];
  return [
    ...lines,
    'This first account has every right. Keep its secret: it is not shown again.',
    ...indented(login),
    'Try it:',
    '',
    `  ${curl}`,
    '',
    'Or as a list for a firewall:',
    '',
    `  curl ${list}`,
    '',
  ];
}
