import { Parser } from 'htmlparser2';

const UNREAD = new Set(['script', 'style', 'template', 'svg', 'nav', 'footer', 'title']);
const INLINE = new Set(
  'a abbr b bdi big code em font i kbd mark s samp small span strong sub sup tt u var wbr'.split(' '),
);
const LOOKS_LIKE_LINK = /^(?:https?:\/\/)?[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}(?:\/\S*)?$/i;
/** The parser's cost for a tag grows with the depth of those that are open. */
const DEEPEST = 2000;

class HtmlError extends Error {}

/** What a reader of the page sees, with headings, table rows and links written as in Markdown. */
export function readHtml(html: string): { title: string; text: string } {
  const parts: string[] = [];
  let [title, depth, unread, preformatted, cells, inTitle] = ['', 0, 0, 0, 0, false];
  let link: { target: string; from: number } | undefined;

  function endLink(): void {
    if (!link) return;
    const words = parts.splice(link.from).join('').replace(/\s+/g, ' ').trim();
    // Words that read as one address and lead to another are a decoy.
    parts.push(
      words === '' || LOOKS_LIKE_LINK.test(words) ? ` ${link.target} ` : `[${words}](${link.target})`,
    );
    link = undefined;
  }

  const parser = new Parser({
    onopentag(name, { href = '', action, src, content = '' }): void {
      if (++depth > DEEPEST) throw new HtmlError(`Its HTML is nested more than ${DEEPEST} levels deep.`);
      if (UNREAD.has(name)) unread++;
      inTitle = name === 'title' && title === '';
      if (unread > 0) return;
      if (name === 'pre') preformatted++;
      if (name === 'tr') cells = 0;
      if (name === 'td' || name === 'th') parts.push(cells++ === 0 ? '| ' : ' ');
      else if (/^h[1-6]$/.test(name)) parts.push('\n\n# ');
      else if (name === 'li') parts.push('\n- ');
      else if (!INLINE.has(name)) parts.push(cells > 0 ? ' ' : '\n');
      const leadsTo = { form: action, iframe: src, meta: /^\d+; ?url=(.+)/i.exec(content)?.[1] }[name];
      if (typeof leadsTo === 'string' && /^https?:/i.test(leadsTo)) parts.push(` ${leadsTo} `);
      if (name !== 'a' || !/^\s*(?:https?|ftp|mailto):/i.test(href)) return;
      endLink();
      link = { target: href.trim().replaceAll(' ', '%20'), from: parts.length };
    },
    ontext(text): void {
      if (inTitle) title += text;
      else if (unread === 0) parts.push(preformatted > 0 ? text : text.replace(/\s+/g, ' '));
    },
    onclosetag(name): void {
      depth--;
      inTitle = false;
      if (UNREAD.has(name)) unread--;
      if (unread > 0) return;
      if (name === 'pre') preformatted--;
      if (name === 'tr') cells = 0;
      if (name === 'a') endLink();
      else if (name === 'td' || name === 'th') parts.push(' |');
      else if (!INLINE.has(name) && !['br', 'tr', 'li'].includes(name)) parts.push(cells > 0 ? ' ' : '\n');
    },
  });
  parser.end(html);
  const lines = parts.join('').split(/\r?\n/);
  const text = lines.map((line) => line.trim()).join('\n');
  return { title: title.replace(/\s+/g, ' ').trim(), text: text.replace(/\n{3,}/g, '\n\n').trim() };
}
