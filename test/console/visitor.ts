import { request } from 'undici';

/** A browser without the browser: it keeps the session's cookie, and sends forms with its token. */
export function visitor(url, cookie = '') {
  async function call(method, path, { form = undefined, headers = {} } = {}) {
    const reply = await request(`${url}/console${path}`, {
      method,
      headers: {
        cookie: self.cookie,
        'content-type': form && 'application/x-www-form-urlencoded',
        ...headers,
      },
      body: form && new URLSearchParams(form).toString(),
    });
    const markup = await reply.body.text();
    self.cookie = reply.headers['set-cookie']?.toString().split(';')[0] ?? self.cookie;
    const text = (/<main.*<\/main>/s.exec(markup)?.[0] ?? '')
      .replace(/<[^>]*>/g, ' ')
      .replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code))
      .replace(/\s+/g, ' ');
    const field = (name) => new RegExp(`name="${name}" value="([^"]*)"`).exec(markup)?.[1];
    return {
      status: reply.statusCode,
      headers: reply.headers,
      location: reply.headers.location,
      markup,
      text,
      field,
    };
  }

  const self = {
    cookie,
    call,
    get: (path, query?) => call('GET', query ? `${path}?${new URLSearchParams(query)}` : path),
    signIn: ({ name, secret }, more = {}) => call('POST', '/sign-in', { form: { name, secret, ...more } }),
    isSignedIn: async () => (await self.get('/lookup')).status === 200,
    async post(path, form = {}, headers = {}) {
      const token = (await self.get('/lookup')).field('token');
      return call('POST', path, { form: { token, ...form }, headers });
    },
  };
  return self;
}

export async function signedIn(url, account) {
  const client = visitor(url);
  const { status, text } = await client.signIn(account);
  if (status !== 303) throw new Error(`Signing in gave ${status}: ${text}`);
  return client;
}
