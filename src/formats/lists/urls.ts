const PARTS = /^([a-z][a-z\d+.-]*:\/\/)?([\w-]+(?:\.[\w-]+)+|\[[\da-f:.]+\])(:\d{1,5})?([/?#].*)?$/s;

/** In ASCII. */
export interface UrlParts {
  /** With its `://`. Each part is empty where the URL has none. */
  readonly scheme: string;
  readonly host: string;
  readonly port: string;
  readonly rest: string;
}

/** A URL as a browser would send it. Undefined for one with a login, or with no plain host. */
export function partsOf(url: string): UrlParts | undefined {
  const [, scheme = '', host, port = '', rest = ''] = PARTS.exec(url) ?? [];
  return host ? { scheme, host, port, rest: rest.replace(/[^!-~]+/g, encodeURIComponent) } : undefined;
}

export function wholeUrl(url: string): string | undefined {
  const parts = partsOf(url);
  return parts && parts.scheme + parts.host + parts.port + parts.rest;
}

/** As web filters match it. A fragment never reaches them, and without it the entry would be the whole page. */
export function webUrl(url: string): (UrlParts & { bare: string }) | undefined {
  const parts = partsOf(url);
  if (!parts || !/^(?:https?:|$)/.test(parts.scheme) || parts.rest.includes('#')) return undefined;
  const port = parts.port === (parts.scheme === 'https://' ? ':443' : ':80') ? '' : parts.port;
  const rest = parts.rest.startsWith('/') ? parts.rest : `/${parts.rest}`;
  return { ...parts, port, rest, bare: parts.host + port + rest };
}
