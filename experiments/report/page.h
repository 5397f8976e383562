/* Writes a document as Markdown and as HTML at once. Text is always escaped, never markup. */
#ifndef FP4_EXPERIMENTS_REPORT_PAGE_H
#define FP4_EXPERIMENTS_REPORT_PAGE_H

#include <stdio.h>

#define FP4_PAGE_FORMAT(index) __attribute__((format(printf, index, (index) + 1)))

typedef struct fp4_page {
    FILE *markdown, *html; /* either may be NULL */
    int has_defined_floor; /* which a page does once */
    int in_paragraph;
    /* The table being written: */
    char aligns[256];
    int columns, column, in_body;
} fp4_page;

void fp4_page_open(fp4_page *page, const char *title);
void fp4_page_close(fp4_page *page);

void fp4_page_heading(fp4_page *page, int level, const char *format, ...) FP4_PAGE_FORMAT(3);
void fp4_page_paragraph(fp4_page *page, const char *format, ...) FP4_PAGE_FORMAT(2);

/* A paragraph, a sentence at a time. With no sentence there is no paragraph. */
void fp4_page_sentence(fp4_page *page, const char *format, ...) FP4_PAGE_FORMAT(2);
void fp4_page_end_paragraph(fp4_page *page);

/* In such a paragraph, a link to the heading that has this text. */
void fp4_page_link(fp4_page *page, const char *heading);

/* Markdown links to the file, and HTML holds the picture itself. */
void fp4_page_picture(fp4_page *page, const char *description, const char *file, const char *svg,
                      size_t svg_bytes);

/* In HTML, what lies between these is closed until the reader opens it. Markdown has a heading. */
void fp4_page_fold(fp4_page *page, int level, const char *format, ...) FP4_PAGE_FORMAT(3);
void fp4_page_end_fold(fp4_page *page);

typedef enum fp4_align { FP4_LEFT, FP4_RIGHT } fp4_align;

/* A table is its columns, then its cells row by row, then its end. */
void fp4_page_column(fp4_page *page, fp4_align align, const char *format, ...) FP4_PAGE_FORMAT(3);
void fp4_page_cell(fp4_page *page, const char *format, ...) FP4_PAGE_FORMAT(2);
void fp4_page_strong_cell(fp4_page *page, const char *text);
void fp4_page_end_table(fp4_page *page);

#endif
