import type { ChatMessage } from "weft-gpu";
declare const device: Device, model: Model, signal: AbortSignal;
declare const video: HTMLVideoElement, canvas: HTMLCanvasElement, filter: (x: Tensor) => Tensor;
declare const m: number, n: number, k: number;
declare const a: DeviceBuffer, b: DeviceBuffer, c: DeviceBuffer, x: Float32Array, y: DeviceBuffer;
declare const text: string, conversations: ChatMessage[][];
declare const draw: (step: number, loss: number) => void, show: (text: string) => void;
declare const data: Float32Array, shape: number[], imageOrFile: ImageBitmap | File, file: File;
