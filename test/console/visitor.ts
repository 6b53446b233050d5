import { request } from 'undici';

const ENTITY = /&#(\d+);/g;
const character = (_, code) => String.fromCharCode(code);

function hiddenFields(markup, action) {
  const form = markup
    .split('<form ')
    .findLast((each) => each.startsWith(`method="post" action="/console${action}"`));
  if (!form) throw new Error(`The page has no form for ${action}`);
  const inputs = form.split('</form>')[0].matchAll(/<input type="hidden" name="([^"]*)" value="([^"]*)"/g);
  return [...inputs].map(([, ...pair]) => pair.map((text) => text.replace(ENTITY, character)));
}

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
    const cookies = [reply.headers['set-cookie'] ?? []].flat().map((each) => each.split(';')[0]);
    self.cookie = cookies.at(-1) ?? self.cookie;
    const text = (/<main.*<\/main>/s.exec(markup)?.[0] ?? '')
      .replace(/<[^>]*>/g, ' ')
      .replace(ENTITY, character)
      .replace(/\s+/g, ' ');
    const field = (name) => new RegExp(`name="${name}" value="([^"]*)"`).exec(markup)?.[1];
    return {
      status: reply.statusCode,
      headers: reply.headers,
      location: reply.headers.location,
      markup,
      text,
      field,
      /** The hidden fields of the form that posts to a path, as a browser would send them. */
      form: (action) => hiddenFields(markup, action),
    };
  }

  const self = {
    cookie,
    call,
    get: (path, query?) => call('GET', query ? `${path}?${new URLSearchParams(query)}` : path),
    signIn: ({ name, secret }, more = {}) => call('POST', '/sign-in', { form: { name, secret, ...more } }),
    isSignedIn: async () => (await self.get('/lookup')).status === 200,
    /** Goes where a reply leads, if it leads anywhere. */
    async follow(reply) {
      return reply.location ? self.follow(await call('GET', reply.location.replace('/console', ''))) : reply;
    },
    /** Sends a form of a page as a browser does, with these fields filled in. A list is a field that repeats. */
    send(page, action, typed = {}) {
      const pairs = Object.entries(typed).flatMap(([name, value]) =>
        [value].flat().map((each) => [name, each]),
      );
      return call('POST', action, {
        form: [...page.form(action).filter(([name]) => !(name in typed)), ...pairs],
      });
    },
    submit: async (page, action, typed?) => self.follow(await self.send(page, action, typed)),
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
