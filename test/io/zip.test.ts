import fc from "fast-check";
import { expect, test } from "vitest";
import { listZip, ZipError, zipChunks } from "../../src/io/zip.js";

// From Python's zipfile with ZIP64_LIMIT = ZIP_FILECOUNT_LIMIT = 1, and a comment.
const zip64 = Buffer.from(
  "UEsDBC0AAAAIAAAAIQA6/u8A//////////8BABQAYQEAEAAKAAAAAAAAAAwAAAAAAAAAS8ssKi5RSMvMSQUAUEsDBC0AAAAIAAAA" +
    "IQDanepL//////////8BABQAYgEAEAA/AAAAAAAAAAwAAAAAAAAAK05Nzs9LUSgmkwIAUEsBAi0DLQAAAAgAAAAhADr+7wD/////" +
    "/////wEAFAAAAAAAAAAAAIABAAAAAGEBABAACgAAAAAAAAAMAAAAAAAAAFBLAQItAy0AAAAIAAAAIQDanepL//////////8BABwA" +
    "AAAAAAAAAACAAf////9iAQAYAD8AAAAAAAAADAAAAAAAAAA/AAAAAAAAAFBLBgYsAAAAAAAAAC0ALQAAAAAAAAAAAAIAAAAAAAAA" +
    "AgAAAAAAAACOAAAAAAAAAH4AAAAAAAAAUEsGBwAAAAAMAQAAAAAAAAEAAABQSwUGAAAAAAIAAgCOAAAAfgAAAAQAbm90ZQ==",
  "base64",
);
const contentsOf = async (zip: Uint8Array) => Promise.all((await listZip(zip)).map((file) => file.read()));
const textsOf = async (zip: Uint8Array) => (await contentsOf(zip)).map(String);

test("zip64 sizes, offsets and directories are read", async () => {
  expect(await textsOf(zip64)).toEqual(["first file", "second ".repeat(9)]);
});

test("fuzz: a damaged zip is refused, or gives only true content", async () => {
  const whole = await textsOf(zip64);
  const property = fc.asyncProperty(fc.nat(zip64.length - 1), fc.nat(255), async (at, value) => {
    let texts: string[];
    try {
      texts = await textsOf(Uint8Array.from(zip64).with(at, value));
    } catch (error) {
      return error instanceof ZipError;
    }
    return texts.every((text, file) => text === whole[file]);
  });
  await fc.assert(property, { seed: 1, unbiased: true, numRuns: 1000 });
});

test("bytes after a zip's end are ignored", async () => {
  expect(await textsOf(Buffer.concat([zip64, Buffer.from("\r\n")]))).toEqual(await textsOf(zip64));
});

test("an entry in pieces gets the standard check value of the CRC", () => {
  const zip = Buffer.concat(zipChunks([{ name: "a", chunks: [Buffer.from("12345"), Buffer.from("6789")] }]));
  expect(zip.readUInt32LE(zip.indexOf("PK\x01\x02") + 16)).toBe(0xcbf43926);
});

test("every entry starts at a multiple of 64 bytes", async () => {
  const entries = Array.from({ length: 70 }, (_, at) => ({ name: "n".repeat(at + 1), chunks: [Buffer.alloc(7 * at)] }));
  const files = await contentsOf(new Uint8Array(Buffer.concat(zipChunks(entries))));
  expect(files.map((file) => file.byteOffset % 64)).toEqual(entries.map(() => 0));
});
