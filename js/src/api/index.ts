// All that is public. What has been released here is kept working for good.
export { type ErrorStatus, WeftError } from "../error.js";
export type * from "../generated/op-types.js";
export type {
  BlasComplex,
  BlasOptions,
  BlasPrecision,
  CompileOptions,
  DeviceUsage,
  Diag,
  EncoderConfig,
  Layout,
  GgufExportOptions,
  LmAdapter,
  LmCandidate,
  LmConfig,
  LmContextInfo,
  LmMemory,
  LmProgress,
  LmRecipe,
  LmScore,
  LmSequenceInfo,
  LmToken,
  LmTrainerInfo,
  ModelOptions,
  OcrLine,
  OcrReadOptions,
  OnnxSessionOptions,
  ParameterRule,
  PlanStep,
  Side,
  ParameterStatistics,
  TrainReport,
  Trans,
  Uplo,
  Variable,
} from "../generated/types.js";
export type { Adapters } from "./lm/adapters.js";
export type { Shape, Sizes, TensorData, Values } from "./arrays.js";
export { Blas, type BlasArray, type BlasMatrix, type BlasRatio, type BlasVector } from "./blas.js";
export { DeviceBuffer } from "./buffer.js";
export type { ChatMessage, TemplateOptions, ToolCall } from "./lm/chat.js";
export { Device, type DeviceInfo, type DeviceOptions, listAdapters } from "./device.js";
export {
  Context,
  type ContextOptions,
  Sequence,
  type SequenceChatOptions,
  type SequenceGenerateOptions,
} from "./lm/context.js";
export type { RunData } from "./lm/corpus.js";
export * from "./dxbc.js";
export { type EmbedOptions, Encoder, type EncoderLoadOptions } from "./encoder.js";
export {
  type DownloadOptions,
  type DownloadProgress,
  type Files,
  type Folder,
  type Source,
  writeFolder,
} from "./files.js";
export type { ChatOptions, GenerateOptions } from "./lm/generation.js";
export { type CustomKernel, Graph, type Operand, Tensor } from "./graph.js";
export type { Canvas, ImageSource, RawImage } from "./images.js";
export { type EvaluateOptions, type Inspection, LanguageModel } from "./lm/lm.js";
export type { LmLoadOptions } from "./lm/load.js";
export { type LoadWeightsOptions, Model, type SaveOptions, type TrainOptions } from "./model.js";
export { Ocr, type OcrLoadOptions } from "./ocr.js";
export {
  Onnx,
  type OnnxArray,
  type OnnxBuffer,
  type OnnxInput,
  type OnnxOutput,
  type OnnxPort,
  OnnxSession,
} from "./onnx.js";
export { type Input, type Inputs, type Plan, type Port, Program } from "./program.js";
export { type Preset, type RunOptions, lmPresets } from "./lm/run-settings.js";
export type { MemoryCheckOptions } from "./lm/run-start.js";
export { Run, type RunReport } from "./lm/run.js";
export { Tokenizer, type TokenizerOptions } from "./tokenizer.js";
export { Trainer } from "./trainer.js";
export type { GgufSource } from "./lm/gguf.js";
