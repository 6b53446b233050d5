import { isUnder, wordSet } from '../../values/lookalikes.js';
import { registeredNameOf } from '../../values/suffixes.js';
import { address, isInternal } from './addresses.js';

/** They hold mailboxes, or relay and filter mail, for many. Sharing one says nothing of two people. */
const PROVIDERS = wordSet(`
  gmail.com googlemail.com google.com outlook.com office365.com hotmail.com live.com yahoo.com aol.com icloud.com me.com
  proton.me protonmail.com protonmail.ch gmx.com gmx.de gmx.net web.de mail.ru yandex.ru yandex.net qq.com 163.com zoho.com
  messagingengine.com pphosted.com ppe-hosted.com mimecast.com messagelabs.com iphmx.com barracudanetworks.com
  trendmicro.com sophos.com amazonses.com sendgrid.net mailgun.net mandrillapp.com mcsv.net
`);

const isProvider = (host: string): boolean => isUnder(host, PROVIDERS);

/** The domain of whoever owns a host, unless many share it. Exercises put both sides under the documentation's names. */
export function domainOf(host: string): string | undefined {
  const name = registeredNameOf(host);
  if (/^example\.(?:com|net|org)$/.test(name)) return /[^.]+\.example\.\w+$/.exec(host)?.[0];
  return isProvider(name) ? undefined : name;
}

interface Hop {
  /** The address that handed the mail over, and the names that it gave or has. */
  readonly from: string | undefined;
  readonly names: readonly string[];
  readonly by: string | undefined;
}

function hopOf(received: string): Hop {
  const [sender = '', receiver = ''] = ` ${received.slice(0, 1000)}`.toLowerCase().split(/\sby\s/);
  const words = sender.replaceAll('ipv6:', '').split(/[\s()[\]=]+/);
  return {
    from: words.flatMap((word) => address(word.replace(/^([\d.]+):\d+$/, '$1'))?.value ?? []).at(-1),
    names: words
      .filter((word) => /^[\w.-]+\.[a-z]{2,}\.?$/.test(word))
      .map((name) => name.replace(/\.$/, '')),
    by: /^[\w.-]+\.[a-z]{2,}/.exec(receiver.trim())?.[0],
  };
}

export interface Route {
  /** The server that handed the mail to the recipient's side, where that can be told. */
  readonly origin: readonly string[];
  /** The names and addresses that it passed after that. */
  readonly relays: readonly string[];
}

/**
 * Reads `Received` headers, the latest first. A hop from outside may come from the sender, or from a filter that the
 * recipient hires, and those below it may be forged. So it counts only when it is alone, or has the sender's name.
 */
export function readRoute(
  received: readonly string[],
  recipients: ReadonlySet<string>,
  senders: ReadonlySet<string>,
): Route {
  const hops = received.map(hopOf);
  const ours = new Set([
    ...recipients,
    ...hops.slice(0, 1).flatMap(({ by }) => (by ? (domainOf(by) ?? by) : [])),
  ]);
  const outside = hops.filter(({ from, names }) => {
    const entity = from === undefined ? undefined : address(from);
    return entity && !isInternal(entity) && !names.some((name) => isUnder(name, ours) || isProvider(name));
  });
  const origin =
    outside.find(({ names }) => names.some((name) => isUnder(name, senders))) ??
    (outside.length === 1 ? outside[0] : undefined);
  const passed = origin ? hops.slice(0, hops.indexOf(origin)) : hops.filter((hop) => !outside.includes(hop));
  return {
    origin: origin
      ? [origin.from ?? '', ...new Set(origin.names.filter((name) => isUnder(name, senders)))]
      : [],
    relays: [...passed.flatMap(({ from, names, by }) => [from, ...names, by]), origin?.by].flatMap(
      (each) => each ?? [],
    ),
  };
}
