const TOP_SEGMENT = /^\/(taxii2|intel|values|lists|misp|t|console|healthz|readyz|metrics|oauth|api)(\/|$)/;

/**
 * A request's URL as the routes expect it. Clients double slashes when they join URLs, and a reverse proxy may or
 * may not take off the path prefix of the public URL.
 */
export function routedUrl(url: string, prefix: string): string {
  const end = url.includes('?') ? url.indexOf('?') : url.length;
  if (!url.startsWith('/')) return url;
  const path = url.slice(0, end).replace(/\/{2,}/g, '/');
  const rest = path.slice(prefix.length);
  const prefixed = path.startsWith(prefix) && TOP_SEGMENT.test(rest);
  return (prefixed ? rest : path) + url.slice(end);
}
