const SEPARATOR = / ?[[({] ?(\.|dot|@|at|:\/\/|:|\/) ?[\])}] ?/gi;
const SPELLED: Readonly<Record<string, string>> = { dot: '.', at: '@' };

/** Undoes the usual ways of making a value unclickable: `hxxp`, `[.]`, `(dot)`, `[at]`, `[://]`. */
export function refang(text: string): string {
  if (!/[[({]|^(?:hxx|h\*\*|fxp)/i.test(text)) return text;
  // In a URL's path or query, `[at]` is real text, as in `?filter[at]=1`.
  const pathStart = text.search(/[^:/[({]\/(?!\/)|$/);
  return text
    .replace(SEPARATOR, (written, separator: string, offset: number) => {
      const name = separator.toLowerCase();
      return name === 'at' && offset > pathStart ? written : (SPELLED[name] ?? name);
    })
    .replace(/^h(?:xx|\*\*|\[tt\])p(s?):/i, 'http$1:')
    .replace(/^fxp(s?):/i, 'ftp$1:');
}

/** A value as it is safe to show: nothing will turn it into a link. */
export function defang(value: string): string {
  return value
    .replace(/^http(s?):/i, 'hxxp$1:')
    .replace(/^ftp(s?):/i, 'fxp$1:')
    .replace(/(?<!\[)[.@]|[.@](?!\])/g, '[$&]');
}
