// Fetches one URL many times at once, and fails unless each reply is whole.
import { request } from 'undici';

const [url, secret, count] = process.argv.slice(2);
await Promise.all(
  Array.from({ length: Number(count) }, async () => {
    const { statusCode, headers, body } = await request(url, {
      headers: { authorization: `Bearer ${secret}` },
    });
    let bytes = 0;
    for await (const chunk of body) bytes += chunk.length;
    if (statusCode !== 200 || bytes !== Number(headers['content-length']))
      throw new Error(`${statusCode}, ${bytes} bytes`);
  }),
);
process.exit(0);
