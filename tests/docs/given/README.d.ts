declare const text: string;
