/** Markup that is safe to send. Only this file makes it. */
class Markup {
  constructor(readonly text: string) {}
}

export type Html = Markup;
export type Content = Html | string | number | false | null | undefined | readonly Content[];

/** A template whose values are escaped, unless they are markup themselves. Attributes must be in double quotes. */
export function html(parts: TemplateStringsArray, ...values: readonly Content[]): Html {
  return new Markup(parts.reduce((text, part, index) => text + render(values[index - 1]) + part));
}

/** Markup that the `html` tag made for an earlier request. */
export function keptMarkup(text: string): Html {
  return new Markup(text);
}

function render(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(render).join('');
  if (content === false || content === null || content === undefined) return '';
  // A control of writing direction could make one value read as another.
  return String(content)
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[\0\u202A-\u202E\u2066-\u2069]/g, '\uFFFD');
}
