// A picture to try the reader on. It is drawn here, so that there is nothing to download.

const SIZE = { width: 960, height: 560 };
const LINES = [
  { text: "The Loom & Shuttle", font: "bold 68px serif", y: 130, tilt: 0, ink: "#2b2a6b" },
  { text: "Hand-woven cloth since 1887", font: "italic 38px serif", y: 205, tilt: 0, ink: "#333" },
  { text: "Open Tue-Sat, 9:30 to 17:00", font: "36px sans-serif", y: 320, tilt: 0, ink: "#333" },
  { text: "Linen: 20% off!", font: "bold 54px sans-serif", y: 460, tilt: -0.1, ink: "#bd4a14" },
];

export async function drawExample(): Promise<File> {
  const canvas = new OffscreenCanvas(SIZE.width, SIZE.height);
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  if (!pen) throw new Error("the browser cannot draw the example");
  pen.fillStyle = "#f7efdd";
  pen.fillRect(0, 0, SIZE.width, SIZE.height);
  pen.textAlign = "center";
  for (const { text, font, y, tilt, ink } of LINES) {
    pen.setTransform(1, 0, 0, 1, SIZE.width / 2, y);
    pen.rotate(tilt);
    pen.font = font;
    pen.fillStyle = ink;
    pen.fillText(text, 0, 0);
  }
  return new File([await canvas.convertToBlob()], "example.png", { type: "image/png" });
}
