import { extractText, getDocumentProxy } from 'unpdf';

const MOST_PAGES = 1000;

/** The text that a PDF holds as text. Pictures of text give none. */
export async function readPdf(bytes: Uint8Array): Promise<string> {
  // It takes the buffer for itself, and would print its warnings among a command's output.
  const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 });
  try {
    if (pdf.numPages > MOST_PAGES) throw new Error(`It has more than ${MOST_PAGES} pages.`);
    return (await extractText(pdf)).text.join('\n\n');
  } finally {
    await pdf.loadingTask.destroy();
  }
}
