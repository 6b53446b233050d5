import { isUnder, wordSet } from '../../values/lookalikes.js';
import { splitUrl } from './names.js';

/** They rewrite the links in their customers' mail, so their own hosts say nothing of an attack. */
const GATEWAYS = wordSet(`
  safelinks.protection.outlook.com safelinks.protection.office365.us urldefense.com urldefense.us
  urldefense.proofpoint.com linkprotect.cudasvc.com secure-web.cisco.com protection.sophos.com mimecast.com
  mimecastprotect.com clicktime.symantec.com check.trendmicro.com protect2.fireeye.com protect.checkpoint.com
  url.avanan.click
`);
const REDIRECTORS =
  /^https?:\/\/(?:(?:www\.)?google\.[a-z.]{2,6}\/url|lm?\.(?:facebook|instagram)\.com\/|(?:www\.)?youtube\.com\/redirect|slack-redir\.net\/link)/;
/** Not `next` or `redirect_uri`: a phishing page names the real site there. */
const TARGET_PARAMETER = /[?&](?:url|u|q|a|to|goto|link|target|dest|destination)=(h[^&#]+|aHR0c[^&#]+)/gi;
const MOST_WRAPPERS = 5;

/** The links that one stands for, the final target last. A gateway's own is left out, even if it hides its target. */
export function unwrap(link: string): string[] {
  const links: string[] = [];
  let current: string | undefined = link;
  for (let depth = 0; current !== undefined && depth < MOST_WRAPPERS; depth++) {
    const isGateway = isUnder(splitUrl(current)?.host.toLowerCase() ?? '', GATEWAYS);
    const target: string | undefined =
      (isGateway ? targetInPath(current) : undefined) ?? targetInQuery(current);
    if (!isGateway && !(target && REDIRECTORS.test(current))) links.push(current);
    current = target;
  }
  return links;
}

function targetInQuery(link: string): string | undefined {
  for (const [, written = ''] of link.matchAll(TARGET_PARAMETER)) {
    // Proofpoint's second version writes "-" for "%" and "_" for "/".
    const text = percentDecoded(
      /^https?-3A__/.test(written) ? written.replaceAll('-', '%').replaceAll('_', '/') : written,
    );
    const target = text.startsWith('aHR0c') ? Buffer.from(text, 'base64').toString() : text;
    if (/^https?:\/\/[^\s\p{Cc}]+$/iu.test(target)) return target;
  }
  return undefined;
}

function targetInPath(link: string): string | undefined {
  const encoded = /\/(https?%3A%2F%2F[^/?]+)/i.exec(link)?.[1];
  const [, start] = /^[^_]*\/_{2,3}(https?:\/.*)$/i.exec(link) ?? [];
  if (!start) return encoded && percentDecoded(encoded);
  const [target = '', rest = ''] = start.split(/__;|___\./);
  // Proofpoint's third version moves some characters behind the link: "*" stands for one, "**A" for two, and so on.
  const moved = [...Buffer.from(rest.split('!')[0] ?? '', 'base64url').toString()];
  const count = (run?: string): number => (run ? (Buffer.from(`AAA${run}`, 'base64url')[2] ?? 0) + 2 : 1);
  return target
    .replace(/\*(?:\*([\w-]))?/g, (_, run) => moved.splice(0, count(run)).join(''))
    .replace(/^(https?:)\/+/i, '$1//');
}

function percentDecoded(text: string): string {
  return new URLSearchParams(`v=${text.replaceAll('+', '%2B')}`).get('v') ?? text;
}
