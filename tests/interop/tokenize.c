// Encodes many texts with the real llama.cpp: tokenize MODEL.gguf ADD_SPECIAL < TEXTS
// With PRINT in the place of ADD_SPECIAL, it shows what the tokens print, and not their ids.
// Each text is its length in bytes, a colon, and the bytes. Each gets one line of ids.
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    struct llama_model_params parameters = llama_model_default_params();
    parameters.vocab_only = true;
    struct llama_model *model = llama_model_load_from_file(arguments[1], parameters);
    if (count != 3 || !model) return 1;
    const struct llama_vocab *vocabulary = llama_model_get_vocab(model);
    bool add_special = atoi(arguments[2]);
    bool prints = arguments[2][0] == 'P';

    int length;
    while (scanf("%d:", &length) == 1) {
        int room = 40 * length + 16;  // A normalizer may make a text much longer.
        char *text = malloc(length + 1);
        llama_token *ids = malloc(room * sizeof(llama_token));
        if (fread(text, 1, length, stdin) != (size_t)length) return 1;
        int found = llama_tokenize(vocabulary, text, length, ids, room, add_special, true);
        for (int place = 0; place < found; place++) {
            char piece[1024];
            int size = llama_token_to_piece(vocabulary, ids[place], piece, 1024, 0, false);
            if (!prints) printf("%d ", ids[place]);
            for (int at = 0; prints && at < size; at++) printf("%d ", (unsigned char)piece[at]);
        }
        printf("\n");
        free(text);
        free(ids);
    }
    return 0;
}
