declare const device: Device, lm: LanguageModel;
