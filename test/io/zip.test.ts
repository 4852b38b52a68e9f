import zlib from "node:zlib";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { listZip, plainCrc32, ZipError, zipChunks } from "../../src/io/zip.js";

// From Python's zipfile with ZIP64_LIMIT = ZIP_FILECOUNT_LIMIT = 1, and a comment.
const zip64 = Buffer.from(
  "UEsDBC0AAAAIAAAAIQA6/u8A//////////8BABQAYQEAEAAKAAAAAAAAAAwAAAAAAAAAS8ssKi5RSMvMSQUAUEsDBC0AAAAIAAAA" +
    "IQDanepL//////////8BABQAYgEAEAA/AAAAAAAAAAwAAAAAAAAAK05Nzs9LUSgmkwIAUEsBAi0DLQAAAAgAAAAhADr+7wD/////" +
    "/////wEAFAAAAAAAAAAAAIABAAAAAGEBABAACgAAAAAAAAAMAAAAAAAAAFBLAQItAy0AAAAIAAAAIQDanepL//////////8BABwA" +
    "AAAAAAAAAACAAf////9iAQAYAD8AAAAAAAAADAAAAAAAAAA/AAAAAAAAAFBLBgYsAAAAAAAAAC0ALQAAAAAAAAAAAAIAAAAAAAAA" +
    "AgAAAAAAAACOAAAAAAAAAH4AAAAAAAAAUEsGBwAAAAAMAQAAAAAAAAEAAABQSwUGAAAAAAIAAgCOAAAAfgAAAAQAbm90ZQ==",
  "base64",
);
const textsOf = (zip: Uint8Array) => listZip(zip).map((file) => file.read().toString());

test("zip64 sizes, offsets and directories are read", () => {
  expect(textsOf(zip64)).toEqual(["first file", "second ".repeat(9)]);
});

test("fuzz: a damaged zip is refused, or gives only true content", () => {
  const whole = textsOf(zip64);
  const property = fc.property(fc.nat(zip64.length - 1), fc.nat(255), (at, value) => {
    let texts: string[];
    try {
      texts = textsOf(Uint8Array.from(zip64).with(at, value));
    } catch (error) {
      return error instanceof ZipError;
    }
    return texts.every((text, file) => text === whole[file]);
  });
  fc.assert(property, { seed: 1, unbiased: true, numRuns: 1000 });
});

test("the CRC for older Nodes gives the standard check value, in pieces too", () => {
  expect(plainCrc32(Buffer.from("6789"), plainCrc32(Buffer.from("12345"), 0))).toBe(0xcbf43926);
});

test("before Node 20.15, zips are still written, read and checked", () => {
  const write = () => Buffer.concat(zipChunks([{ name: "a", chunks: [Buffer.from("some text")] }]));
  const [zip, { crc32 }] = [write(), zlib];
  Object.defineProperty(zlib, "crc32", { value: undefined });
  onTestFinished(() => void Object.defineProperty(zlib, "crc32", { value: crc32 }));
  expect(write()).toEqual(zip);
  expect(textsOf(zip)).toEqual(["some text"]);
  zip[zip.indexOf("some")] ^= 1;
  expect(() => textsOf(zip)).toThrow(/checksum/);
});
