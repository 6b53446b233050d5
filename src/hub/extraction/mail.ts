import { hash } from 'node:crypto';
import PostalMime, { type Address, type Email } from 'postal-mime';
import { readHtml } from '../../formats/html.js';
import { isUnder } from '../../values/lookalikes.js';
import { classify } from './classify.js';
import type { Entity } from './entity.js';
import { domainOf, readRoute } from './mail-route.js';
import { mask } from './mask.js';
import { hostOf } from './names.js';
import { unwrap } from './wrapped-links.js';

export interface Mail {
  readonly title: string;
  /** Its sender, its words and the hashes of its attachments. It names nothing of the victim's. */
  readonly text: string;
  /** The recipients, and the relays on their side. */
  readonly victims: readonly Entity[];
}

const MOST_FORWARDS = 3;
const RECIPIENT_HEADER = /^(?:to|cc|bcc|delivered-to|x-original-to|envelope-to|resent-to)$/;
const ADDRESS = /(?<![\w.+'-])[\w.+'-]{1,64}@[\w.-]{3,253}/g;

const mailboxes = (...given: (Address | undefined)[]): string[] =>
  given.flatMap((each) => each?.group ?? each ?? []).flatMap(({ address }) => address?.toLowerCase() || []);
const hostOfMailbox = (mailbox: string): string => mailbox.slice(mailbox.lastIndexOf('@') + 1);
const domainsOf = (addresses: Iterable<string>): Set<string> =>
  new Set([...addresses].flatMap((each) => domainOf(hostOfMailbox(each)) ?? []));

/** A mail that carries another is someone's report of it, so its own sender is a victim too. */
export async function readMail(raw: string | Uint8Array): Promise<Mail> {
  const recipients = new Set<string>();
  const relays = new Set<string>();
  const parts: string[] = [];
  let title = '';

  async function read(source: string | Uint8Array | ArrayBuffer, depth: number): Promise<void> {
    const mail = await PostalMime.parse(source, { forceRfc822Attachments: true });
    const headers = (name: RegExp): string[] =>
      mail.headers.flatMap(({ key, value }) => (name.test(key) ? value : []));
    const senders = [
      ...mailboxes(mail.from, mail.sender, ...(mail.replyTo ?? [])),
      mail.returnPath?.toLowerCase() ?? '',
    ];
    const carried = mail.attachments.filter(
      ({ mimeType, filename }) =>
        depth < MOST_FORWARDS && (mimeType === 'message/rfc822' || /\.eml$/i.test(filename ?? '')),
    );
    const named = [
      ...headers(RECIPIENT_HEADER),
      ...headers(/^received$/).map((hop) => hop.split(/\sfor\s/)[1] ?? ''),
    ];
    const isForward = carried.length > 0 || FORWARDED.test(`${mail.subject}\n${mail.text?.slice(0, 20_000)}`);
    // Bulk mail is often addressed to its own sender.
    for (const each of [
      ...(named.join(' ').toLowerCase().match(ADDRESS) ?? []),
      ...(isForward ? senders : []),
    ])
      if (each !== '' && (isForward || !senders.includes(each) || named.length > 1)) recipients.add(each);
    const route = readRoute(headers(/^received$/), domainsOf(recipients), domainsOf(senders.filter(Boolean)));
    for (const relay of [...route.relays, ...(isForward ? route.origin : [])]) relays.add(relay);
    title = mail.subject ?? title;
    parts.push(
      describe(
        { ...mail, attachments: mail.attachments.filter((each) => !carried.includes(each)) },
        route.origin,
      ),
    );
    for (const { content } of carried) await read(content, depth + 1);
  }
  await read(raw, 0);

  const domains = domainsOf(recipients);
  const isVictim = ({ type, value }: Entity): boolean => {
    const host =
      type === 'URL' ? hostOf(value)?.value : type === 'EMAIL_ADDRESS' ? hostOfMailbox(value) : value;
    return (
      recipients.has(value) ||
      (type !== 'SOFTWARE' && (relays.has(host ?? '') || isUnder(host ?? '', domains)))
    );
  };
  const text = parts.join('\n\n').replace(LINK, (link) =>
    unwrap(link)
      .map((each) => impersonal(each, recipients))
      .join(' '),
  );
  return {
    title: await mask(title, isVictim),
    text: await mask(text, isVictim),
    victims: [...recipients, ...relays].flatMap((each) => classify(each) ?? []),
  };
}

const FORWARDED = /^(?:fwd?|wg|tr): [\s\S]*\n[> *]{0,4}(?:from|von|de)\**: /i;
const LINK = /https?:\/\/[^\s<>"()[\]]{1,8192}/gi;

/** A link that was made for one recipient is cut short before it names them. */
function impersonal(link: string, recipients: ReadonlySet<string>): string {
  const names = (part: string): boolean =>
    [part.replace(/%40/g, '@'), Buffer.from(part, 'base64').toString('latin1')].some((text) =>
      recipients.has(text.toLowerCase()),
    );
  const personal = [...link.matchAll(/[?&#/](?:[\w-]{1,32}=)?([^?&#/]+)/g)].find(([, part = '']) =>
    names(part),
  );
  return link.slice(0, personal?.index);
}

function describe(mail: Email, origin: readonly string[]): string {
  const fields = {
    Subject: mail.subject,
    Sent: mail.date,
    Sender: mailboxes(mail.from, mail.sender).join(', '),
    'Replies go to': mailboxes(...(mail.replyTo ?? [])).join(', '),
    'Bounces go to': mail.returnPath,
    'Sending host': origin.join(', '),
  };
  const attachments = mail.attachments
    // Logos in the body are the imitated brand's own.
    .filter(
      ({ related, mimeType, disposition }) =>
        !(mimeType.startsWith('image/') && (related || disposition === 'inline')),
    )
    .map(({ filename, content }) => {
      const bytes = typeof content === 'string' ? content : new Uint8Array(content);
      return `${filename ? `Attachment: "${filename}"\n` : ''}SHA-256: ${hash('sha256', bytes)}`;
    });
  // The two bodies may lead to different places.
  const page = mail.html ? readHtml(mail.html).text : '';
  const shown = new Set(page.match(LINK));
  const plain = page === '' || mail.text?.match(LINK)?.some((link) => !shown.has(link)) ? mail.text : '';
  const heading = Object.entries(fields).flatMap(([name, value]) => (value ? `${name}: ${value}` : []));
  return [heading.join('\n'), page, plain?.trim(), ...attachments].filter(Boolean).join('\n\n');
}
